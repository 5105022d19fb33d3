"""Whether the repository tracks its work in files, which the agent should bring up to date after a plan."""

from __future__ import annotations

import os
import re

from wiggum.engine.checkout import changes
from wiggum.engine.checkout.checkout import Checkout
from wiggum.plan import sections
from wiggum.plan.model import Plan
from wiggum.plan.task import code_spans
from wiggum.system import files

_NAME = re.compile(r"(?i)issues|(?:issues[\w-]*|todo|backlog|roadmap|changelog)\.(?:md|txt|rst)|(?-i:TODO|CHANGELOG)")
_STATUS = re.compile(r"(?im)^[\W_]*status\b|\| *status *\||^\s*[-*+] \[ \]")


def is_kept(checkout: Checkout, plan: Plan) -> bool:
    """There is a file of a usual name, at the top or in docs/, or the plan's source has a status or an open box."""
    tops = {checkout.root, checkout.cwd}
    folders = filter(os.path.isdir, [*tops, *(os.path.join(top, "docs") for top in tops)])
    paths = [os.path.join(folder, name) for folder in folders for name in files.names(folder) if _NAME.fullmatch(name)]
    if any(checkout.relative(path) not in checkout.bookkeeping for path in paths):
        return True
    sources = [os.path.join(checkout.cwd, name) for name in code_spans(sections.source(plan))]
    return any(_STATUS.search(changes.text_on_disk(path)) for path in sources)
