"""Judge anyone's work as a task's is judged, with no agent and no plan.

The work is all from BASE to the working tree. By default, BASE is where this
branch left the default branch. Exits 3 on a red step, on a concern, or if there is no step to run."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import json
import os
import tempfile
from collections.abc import Iterator

from wiggum import config
from wiggum.control import launch, preflight
from wiggum.control.run_lock import RunLock
from wiggum.detection import defaults
from wiggum.engine import audit
from wiggum.engine.audit import Audit
from wiggum.engine.ending import Complete, Ending
from wiggum.engine.proof.findings import Finding
from wiggum.errors import UserError
from wiggum.runs import events, place, proof
from wiggum.system import files, repo
from wiggum.system.git import LINK, Git
from wiggum.system.output import one_line
from wiggum.views import style
from wiggum.views.console import Console

USAGE = "[BASE] [--accept FILE]... [--json]"
EXAMPLE = "wiggum prove origin/main --accept tests/test_prices.py"
NOT_PROVEN = 3
_USUAL_DEFAULTS = ("origin/main", "origin/master", "main", "master", "trunk")
_MEANINGS = {
    "proven": "a check is red without the work, and green with it",
    "passing": "the checks are green, but were not shown to depend on the work",
    "unchecked": "there is no verify step, so nothing was run",
    None: "a step is red",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("base", nargs="?", metavar="BASE", help="a commit or a branch")
    parser.add_argument(
        "--accept", action="append", default=[], metavar="FILE", help="pass an intended change to it; repeatable"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    config.add_flags(parser, ("verify_timeout", "in_place"))


def run(args: argparse.Namespace) -> int:
    found = repo.find(os.getcwd())
    if not found:
        raise UserError("prove compares with a commit, so it needs a git repository.")
    preflight.refuse(preflight.nesting())
    preflight.refuse(preflight.git(config.Settings(), identity=False))
    git = Git(found)
    base = _base(git, args.base)
    stored = _stored_settings(git, base)
    settings = _settings(args, stored, git, base)
    left_out = [] if stored else _left_out_by_new_settings(settings, git, base)
    accepted = [os.path.abspath(name) for name in args.accept]
    results: list[Audit] = []

    with launch.Launcher(args, settings, Console(keeps_stdout_clear=True)) as launcher:
        this_run = launcher.open(RunLock(place.of_command("prove")), log="")

        def work() -> tuple[Ending, events.Closing]:
            results.append(audit.audit(this_run, base, accepted, left_out))
            return Complete(), {}

        ending = launcher.record(this_run, "prove", "", work, events.Launch(fresh=True))
    if ending.code:
        return ending.code
    (result,) = results
    if args.json:
        style.tell(json.dumps(_as_json(result, base, this_run.recorder.remarks), indent=2))
    else:
        style.tell(_as_text(result, base))
    return NOT_PROVEN if result.red or _concerns(result) or not settings.steps else 0


def _default_branches(git: Git) -> list[str]:
    """In a clone of someone's checkout, origin/HEAD is the very branch that is to be judged."""
    here = git.attempt("symbolic-ref", "--short", "HEAD").out.strip()
    theirs = git.attempt("symbolic-ref", "--short", "refs/remotes/origin/HEAD").out.strip()
    if theirs == b"origin/" + here and here not in (b"main", b"master", b"trunk", b"develop"):
        return [*_USUAL_DEFAULTS, "origin/HEAD"]
    return ["origin/HEAD", *_USUAL_DEFAULTS]


def _base(git: Git, named: str | None) -> str:
    """A branch may have moved on, so the base is the commit at which HEAD parted from it."""
    if not git.resolve("HEAD"):
        raise UserError("this repository has no commit yet, so there is nothing to compare with.")
    for name in [named] if named is not None else _default_branches(git):
        commit = "" if name.startswith("-") else git.resolve(name + "^{commit}")
        if commit:
            parting = git.attempt("merge-base", "HEAD", commit)
            if parting.code:
                raise UserError(f"HEAD and {name} have no commit in common. In a shallow clone, fetch more history.")
            return parting.out.decode().strip()
    if named is not None:
        raise UserError(f"'{named}' is not a commit here. Check the name, or fetch it.")
    raise UserError("no default branch was found. Name the base: wiggum prove BASE")


def _stored_settings(git: Git, base: str) -> config.Stored | None:
    path = os.path.relpath(os.path.join(config.project_folder(), config.NAME), git.repo.root)
    blob = git.blobs(base, [path], files.MAX_TEXT_BYTES).get(path)
    if not blob or blob.content is None or blob.mode == LINK:  # A link holds only where it points.
        return None
    name = f"{style.short_sha(base)}:{path}"
    return config.Stored(name, files.plain(files.decode(blob.content, name)))


def _left_out_by_new_settings(settings: config.Settings, git: Git, base: str) -> list[str]:
    """The checks that the base would have had, with no `.wiggumrc`, and that the one here lacks."""
    if not os.path.lexists(os.path.join(settings.folder, config.NAME)):
        return []
    with _twin_at(git, base) as twin:
        found = defaults.added_to(config.Settings(folder=settings.folder), twin)
    return [check.command for check in found.verify if not check.autofix and check.command not in settings.steps]


def _settings(args: argparse.Namespace, stored: config.Stored | None, git: Git, base: str) -> config.Settings:
    """They come from the base if it has any, so that the work cannot choose its own checks."""
    settings = config.without_tasks(preflight.settings_as_written(args, stored=stored))
    settings = dataclasses.replace(settings, skip_verify=False)
    if not stored and defaults.are_needed(settings):
        with _twin_at(git, base) as twin:
            settings = preflight.with_found_checks(settings, twin)
        settings = preflight.with_found_checks(settings)
    steps = tuple(check for check in settings.verify if not (check.autofix and settings.in_place))
    if steps != settings.verify:
        style.mention("In place, the autofix steps are left out, since prove changes no file of yours.")
    return dataclasses.replace(settings, verify=steps, skip_commit=True, proof="warn", notify="")


@contextlib.contextmanager
def _twin_at(git: Git, base: str) -> Iterator[str]:
    """A folder with the files of the base, and links to the ignored ones here, such as a virtualenv."""
    with tempfile.TemporaryDirectory() as scratch:
        twin = os.path.join(scratch, "project", "")
        env = {"GIT_INDEX_FILE": os.path.join(scratch, "index")}
        git("read-tree", base, env=env)
        git("checkout-index", "--all", f"--prefix={twin}", env=env)
        for path in git.records("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"):
            with contextlib.suppress(OSError):  # The base may lack its folder, or have a file there.
                os.symlink(os.path.join(git.repo.root, path), os.path.join(twin, path.rstrip("/")))
        yield twin


def _described(finding: Finding) -> events.Described:
    return events.Described(
        kind=finding.kind.value, task="", file=finding.file, what=finding.what, evidence=finding.evidence, reason=""
    )


def _concerns(result: Audit) -> list[events.Described]:
    return [_described(finding) for finding in result.findings if finding.is_concern]


def _notes(result: Audit) -> list[events.Described]:
    return [_described(finding) for finding in result.findings if not finding.is_concern]


def _as_json(result: Audit, base: str, remarks: list[str]) -> dict[str, object]:
    return {
        "base": base,
        "changed": result.changed,
        "proof": result.mark.grade if result.mark else None,
        "proof_reason": result.mark.why if result.mark else "",
        "red": [{"command": rejection.what, "output": rejection.output} for rejection in result.red],
        "concerns": _concerns(result),
        "notes": _notes(result),
        "remarks": remarks,
    }


def _as_text(result: Audit, base: str) -> str:
    lines = [f"Work: {len(result.changed)} file(s) changed since {style.short_sha(base)}"]
    lines += [f"Red: {rejection.what}" for rejection in result.red]
    for label, findings in (("Note", _notes(result)), ("Concern", _concerns(result))):
        for finding in findings:
            headline, *details = proof.in_full(finding)
            lines += [f"{label}: {headline}", *details]
    name = result.mark.grade if result.mark else None
    if result.mark:
        lines.append(f"Why: {one_line(' '.join(result.mark), 400)}")
    grade = f"Grade: {name or 'none'} ({_MEANINGS[name]})"
    if _concerns(result):
        grade += f", with {proof.tally((), len(_concerns(result)))}"
    return "\n".join([*lines, grade])
