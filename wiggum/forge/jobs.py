"""The CI jobs of a commit. Actions and other apps report check runs, and older services report statuses."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from wiggum.forge.api import ForgeError, Json
from wiggum.forge.repository import Forge, Pull

PASSED = "passed"
PENDING = "pending"
FAILED = "failed"

_STATES = {
    **dict.fromkeys(("success", "neutral", "skipped"), PASSED),
    **dict.fromkeys(("failure", "timed_out", "error"), FAILED),
}
_ACTIONS = "github-actions"


class Job(NamedTuple):
    id: str
    name: str
    state: str  # one of the three above, or GitHub's own word, such as "cancelled"
    summary: str = ""
    is_a_check_run: bool = False
    has_a_log: bool = False


class Report(NamedTuple):
    jobs: list[Job]
    unreadable: list[str]  # Each says what could not be read, and why.


def of(forge: Forge, pull: Pull, commit: str) -> Report:
    unreadable = []
    workflows = _workflows(forge, commit)
    try:
        runs = forge.api.all_of(f"{forge.path}/commits/{commit}/check-runs", "check_runs")
    except ForgeError as error:
        runs = list(_jobs_of_actions(forge, workflows))  # A fine-grained token can read only these.
        if not (pull.is_clean and pull.head == commit):
            unreadable.append(f"The check runs could not be read: {error}")
    runs = _latest(runs, workflows)
    jobs = [*map(_check_run, runs), *_not_shown_by_their_jobs(workflows, runs)]
    try:
        jobs += map(_status, forge.api.all_of(f"{forge.path}/commits/{commit}/status", "statuses"))
    except ForgeError as error:
        if not (pull.is_clean and pull.head == commit):
            unreadable.append(f"The commit's statuses could not be read: {error}")
    return Report(jobs, unreadable)


def log(forge: Forge, job: Job) -> str:
    return forge.api.text(f"{forge.path}/actions/jobs/{job.id}/logs")


def notes(forge: Forge, job: Job) -> str:
    """Its annotations. Only these say that a job ran out of time, or never started."""
    entries = forge.api.all_of(f"{forge.path}/check-runs/{job.id}/annotations")
    return "\n".join(entry.get("message") or "" for entry in entries).strip()


def _workflows(forge: Forge, commit: str) -> list[Json]:
    """Each run of a workflow, oldest first. A repository may have no Actions, and a token no leave to read them."""
    try:
        runs = forge.api.all_of(f"{forge.path}/actions/runs?head_sha={commit}", "workflow_runs")
    except ForgeError as error:
        if not error.is_a_refusal:
            raise
        return []
    return sorted(runs, key=lambda run: run["id"])


def _jobs_of_actions(forge: Forge, workflows: list[Json]) -> Iterator[Json]:
    for workflow in workflows:
        for job in forge.api.all_of(f"{forge.path}/actions/runs/{workflow['id']}/jobs", "jobs"):
            yield {**job, "check_suite": {"id": workflow.get("check_suite_id")}}


def _which(workflow: Json) -> object:
    """A later run with the same answer replaces this one."""
    return workflow.get("workflow_id"), workflow.get("event")


def _suite(run: Json) -> object:
    return (run.get("check_suite") or {}).get("id")


def _app(run: Json) -> str:
    return str((run.get("app") or {}).get("slug", _ACTIONS))


def _current(workflows: list[Json]) -> list[Json]:
    return list({_which(workflow): workflow for workflow in workflows}.values())


def _latest(runs: list[Json], workflows: list[Json]) -> list[Json]:
    """A job that was run again stays listed. Other jobs may share its name, so a failed workflow keeps them all."""
    by_suite = {workflow.get("check_suite_id"): _which(workflow) for workflow in workflows}
    failed = {workflow.get("check_suite_id") for workflow in _current(workflows) if _state(workflow) == FAILED}
    oldest_first = sorted(runs, key=lambda run: run["id"])
    latest = list({(_app(run), by_suite.get(_suite(run)), run["name"]): run for run in oldest_first}.values())
    unexplained = failed.difference(_suite(run) for run in latest if _state(run) != PASSED)
    return [run for run in oldest_first if run in latest or _suite(run) in unexplained]


def _not_shown_by_their_jobs(workflows: list[Json], runs: list[Json]) -> Iterator[Job]:
    """A workflow may be between two jobs, be cancelled there, wait for approval, or be too faulty to start."""
    for workflow in _current(workflows):
        state = _state(workflow)
        of_its_jobs = {_state(run) for run in runs if _suite(run) == workflow.get("check_suite_id")}
        is_shown = PENDING in of_its_jobs if state == PENDING else state == PASSED or of_its_jobs - {PASSED}
        if not is_shown:
            yield Job(str(workflow["id"]), workflow.get("name") or "a workflow", state)


def _state(run: Json) -> str:
    if run.get("status", "completed") != "completed" or not run.get("conclusion"):
        return PENDING
    return _STATES.get(run["conclusion"], str(run["conclusion"]))


def _check_run(run: Json) -> Job:
    output = run.get("output") or {}
    summary = "\n".join(output.get(part) or "" for part in ("title", "summary", "text")).strip()
    return Job(str(run["id"]), run["name"], _state(run), summary, is_a_check_run=True, has_a_log=_app(run) == _ACTIONS)


def _status(status: Json) -> Job:
    state = _STATES.get(status["state"], str(status["state"]))
    return Job(str(status["id"]), status["context"], state, status.get("description") or "")
