"""What should not go into a commit: secrets and huge files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from wiggum.engine.checkout.changes import FileChange
from wiggum.engine.proof.findings import Finding, Kind
from wiggum.engine.proof.reading import conventions, lines

MEGABYTE = 1024 * 1024
HUGE_BYTES = 5 * MEGABYTE

_SECRET = re.compile(
    r"""
      -----BEGIN\ (?:[A-Z]+\ )?PRIVATE\ KEY
    | \b(?:AKIA|ASIA)[0-9A-Z]{16}\b                          # AWS
    | \bgh[pousr]_[A-Za-z0-9]{30,} | \bgithub_pat_\w{30,}    # GitHub
    | \bglpat-[\w-]{20,} | \bnpm_[A-Za-z0-9]{36} | \bpypi-AgE[\w-]{40,}
    | \bsk-(?:ant|proj)-[\w-]{20,} | \bsk-[A-Za-z0-9]{32,}   # Anthropic, OpenAI
    | \b[sr]k_live_[A-Za-z0-9]{16,}                          # Stripe
    | \bxox[abprs]-[A-Za-z0-9-]{16,}                         # Slack
    | \bAIza[\w-]{35}                                        # Google
    """,
    re.VERBOSE,
)
_FILE_OF_SECRETS = re.compile(r"\.env(?:\.(?:local|prod|production|staging))?|\.netrc|\.pypirc|.*\.(?:p12|pfx|jks)")


def find(changes: Sequence[FileChange]) -> Iterator[Finding]:
    """The evidence never quotes a secret, since it goes into the summary and the notification."""
    with_secrets = lines.by_file(lines.gained(changes, _SECRET))
    for change in changes:
        if change.path in with_secrets:
            number = with_secrets[change.path][0].number
            yield Finding(Kind.SECRET, change.path, "A line looks like a secret key or token.", f"Line {number}")
        elif change.is_new and change.new_size and _FILE_OF_SECRETS.fullmatch(change.name):
            yield Finding(Kind.SECRET, change.path, "A file of this name usually holds secrets.")
        if change.old_size <= HUGE_BYTES < change.new_size and not conventions.is_lock_file(change.path):
            yield Finding(Kind.HUGE_FILE, change.path, f"It is a huge file, of {change.new_size / MEGABYTE:.0f} MB.")
