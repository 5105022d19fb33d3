"""Do the steps judge the copy, and as they would the user's folder?"""

from __future__ import annotations

from collections.abc import Mapping

from wiggum.engine.checkout import changes, tidying
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.lock import FolderLock
from wiggum.engine.ending import Failed
from wiggum.engine.proof.checks import Checks, verification_slot
from wiggum.engine.proof.reading import conventions
from wiggum.engine.proof.reading.scripts import Reach
from wiggum.engine.rejection import Rejection
from wiggum.system import files, patterns
from wiggum.system.output import one_line

GARBAGE = b"( wiggum has garbled this file for a moment, to see which checks read it\n"
_BUILD_FILES = patterns.any_of("setup.py noxfile.py tasks.py build.rs build.zig mix.exs *.gradle.kts Package.swift")
_IF_ONLY_RED_HERE = (
    "A copy has another path, and its checks get CI=true. Have the step allow for that, set CI yourself, "
    "name what it must share with `share = GLOB` in .wiggumrc, or run with --in-place."
)


def refuse_if_only_red_here(checkout: Checkout, checks: Checks, red: Rejection, env: Mapping[str, str]) -> None:
    """The copy is as the user's folder is. The step runs there as they would run it, unless it is an autofix."""
    if red.what not in checks.repeatable([*checks.commands, *checks.final]):
        return
    with FolderLock(checkout.run).held():
        ran = checks.probe(red.what, "yours", env, checkout.run.cwd, as_ci=False)
    if ran.code == 0:
        reason = f"`{red.what}` is green in your folder, and red in the run's copy: {one_line(red.output[-200:], 200)}"
        raise Failed(reason.removesuffix(": "), _IF_ONLY_RED_HERE)


def blind_steps(checkout: Checkout, checks: Checks, env: Mapping[str, str]) -> list[str]:
    """These stay green when the copy's source and tests are garbled. They read no code, or the user's folder."""
    sighted = checkout.run.recorder.state.sighted
    steps = [step for step in checks.repeatable([*checks.commands, *checks.final]) if step not in sighted]
    paths = _to_garble(checkout, steps) if steps else []
    if not paths:
        return []
    try:
        for path in paths:
            files.replace(checkout.full(path), GARBAGE, durable=False)
        with verification_slot(checkout.run):
            return [step for step in steps if checks.probe(step, "garbled", env).code == 0]
    finally:
        tidying.discard_changes(checkout)
        checks.tidy_up()


def _to_garble(checkout: Checkout, steps: list[str]) -> list[str]:
    """What starts a step stays whole, or any step would go red. Git has all the others, and gives them back."""
    assert checkout.git and checkout.copy
    reach = Reach(lambda path: changes.text_on_disk(checkout.full(path)))
    for step in steps:
        reach.follow(step, checkout.relative(checkout.cwd))
    whole = reach.scripts.union(checkout.ownership.lent)
    tracked = [record[2:] for record in checkout.git.records("ls-files", "-v", "-z") if record[0] == "H"]
    code = [path for path in tracked if conventions.is_source(path) and path not in whole]
    return [path for path in code if not _BUILD_FILES.fullmatch(path) and files.is_plain_file(checkout.full(path))]
