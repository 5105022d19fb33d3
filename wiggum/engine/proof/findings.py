"""What judging some work can bring to light."""

from __future__ import annotations

import enum
from collections.abc import Iterable
from typing import NamedTuple

from wiggum.system.output import listed, one_line

MAX_CAVEAT_CHARACTERS = 800
_NO_CAVEAT = ("", "none", "n/a")


class Kind(enum.Enum):
    """The journal stores these values."""

    OLD_TEST = "old-test"
    SWITCHED_OFF = "switched-off"
    NO_CHANGE = "no-change"
    FRESH_CHECKOUT = "fresh-checkout"
    SECRET = "secret"
    HUGE_FILE = "huge-file"
    CAVEAT = "caveat"
    SETTINGS = "settings"
    DROPPED = "dropped"
    CHANGED_CHECK = "changed-check"
    FAILED_IN_USE = "failed-in-use"

    DECLARED_BREAK = "declared-break"
    WEAK_TEST = "weak-test"
    WEAK_CHECK = "weak-check"
    NOT_TRIED = "not-tried"
    CHANGED_TEST = "changed-test"
    SUPPRESSION = "suppression"
    LINT_SETTINGS = "lint-settings"
    DEPENDENCY = "dependency"
    STRAY_FILE = "stray-file"
    OUTSIDE_FILES = "outside-files"
    TRIED_IN_USE = "tried-in-use"


# These need a person's eyes. The other kinds are only listed.
CONCERNS = frozenset(
    (
        Kind.OLD_TEST,
        Kind.SWITCHED_OFF,
        Kind.NO_CHANGE,
        Kind.FRESH_CHECKOUT,
        Kind.SECRET,
        Kind.HUGE_FILE,
        Kind.CAVEAT,
        Kind.SETTINGS,
        Kind.DROPPED,
        Kind.CHANGED_CHECK,
        Kind.FAILED_IN_USE,
    )
)
# The agent gets one call to put these right, or to say why they are right.
PUT_TO_THE_AGENT = frozenset(
    (Kind.WEAK_TEST, Kind.OLD_TEST, Kind.SWITCHED_OFF, Kind.FRESH_CHECKOUT, Kind.CHANGED_CHECK)
)


class Finding(NamedTuple):
    kind: Kind
    file: str
    what: str  # This is a sentence.
    evidence: str = ""
    mark: str = ""  # This tells it from another finding in the same words, such as a further change to the same test.
    task: str = ""  # This is the key of its task, if that is not the one which the work was for.

    @property
    def is_concern(self) -> bool:
        return self.kind in CONCERNS

    @property
    def is_put_to_the_agent(self) -> bool:
        return self.kind in PUT_TO_THE_AGENT

    @property
    def line(self) -> str:
        return f"{self.file}: {self.what}" if self.file else self.what


def caveats_among(texts: Iterable[str]) -> list[Finding]:
    meant = [one_line(text, MAX_CAVEAT_CHARACTERS) for text in texts if text.lower().rstrip(".") not in _NO_CAVEAT]
    return [Finding(Kind.CAVEAT, "", f"The agent owned up to this: {text}") for text in meant]


def capped(findings: Iterable[Finding], most: int) -> list[Finding]:
    """So many of each kind, and one that stands for the rest of that kind. The concerns come first."""
    by_kind: dict[Kind, list[Finding]] = {}
    for finding in sorted(findings, key=lambda finding: not finding.is_concern):
        by_kind.setdefault(finding.kind, []).append(finding)
    kept = []
    for kind, of_a_kind in by_kind.items():
        kept += of_a_kind[:most]
        rest = of_a_kind[most:]
        if rest:
            paths = listed({finding.file for finding in rest})
            kept.append(Finding(kind, paths, f"The work has {len(rest)} more of this kind.", mark=repr(rest)))
    return kept
