"""How this repository words its commits."""

from __future__ import annotations

import re
from functools import cached_property

from wiggum.engine.commit_message import CONVENTIONAL
from wiggum.system import files
from wiggum.system.git import Git
from wiggum.system.output import one_line

SUBJECTS_SHOWN = 5
_COMMITS_READ = 200
_COMMITLINT_FILES = (".commitlintrc", "commitlint.config.")
_MADE_BY_WIGGUM = re.compile(
    r"(?m)^Wiggum-|\A(?:chore: (?:sync the plan|update the plan|record the run)|Ralph iteration)"
)


class CommitStyle:
    def __init__(self, git: Git | None) -> None:
        self._git = git

    @cached_property
    def recent_subjects(self) -> list[str]:
        """wiggum's own commits are left out, or it would learn from itself."""
        if self._git is None:
            return []
        log = self._git.attempt("log", "-z", "--no-merges", "--format=%B", f"-n{_COMMITS_READ}", "HEAD", "--").out
        messages = [text for text in log.decode("utf-8", "replace").split("\0") if not _MADE_BY_WIGGUM.search(text)]
        subjects = [one_line(text.strip().partition("\n")[0], 100) for text in messages if text.strip()]
        return subjects[:SUBJECTS_SHOWN]

    @cached_property
    def is_conventional(self) -> bool:
        if self._git and any(name.startswith(_COMMITLINT_FILES) for name in files.names(self._git.repo.root)):
            return True
        subjects = self.recent_subjects
        return len([subject for subject in subjects if CONVENTIONAL.match(subject)]) > len(subjects) / 2
