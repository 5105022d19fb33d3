"""Watching one plan, or a chain from plan to plan."""

from __future__ import annotations

from wiggum.commands.watch import stream
from wiggum.commands.watch.attach import attach
from wiggum.commands.watch.follow import Follower
from wiggum.control import target
from wiggum.runs import events, standing
from wiggum.runs.place import Place
from wiggum.runs.standing import Standing
from wiggum.system import files, proctable

_LATER_PLANS_TAIL = 1000  # lines; all of a later plan is news, even what it wrote before the watch got there


class Watcher:
    """Each way to follow returns the final status, or "" if the run left none."""

    def __init__(self, follower: Follower, where: Place, tail: int) -> None:
        self.place = where  # In a chain, this moves on with the run.
        self._follower = follower
        self._tail = tail

    def follow_plan(self) -> str:
        found = attach(self._follower, self.place)
        greeting = f"Watching wiggum run for {files.shown(self.place.subject)}"
        pid = _pid_of(found)
        if pid:
            greeting += f" (pid {pid})"
        self._follower.say(f"{greeting}...")
        return self._follow_run(found, chained=False).status

    def follow_chain(self) -> str:
        self._catch_up_with_chain()
        found = attach(self._follower, self.place)
        self._follower.say(f"Following wiggum run {_pid_of(found)} across its plans...")
        start = found.state.start
        chained = start is not None and "link" in start
        while True:
            self._follower.say(f"=== now on: {files.shown(self.place.subject)} ===")
            status, chain = self._follow_run(found, chained)
            if start is None or chain is None or not isinstance(chain.get("next"), list):
                return _final_status(status, chain) if chained else status
            self.place = Place(*chain["next"])
            self._tail = _LATER_PLANS_TAIL
            found = self._wait_for_run(chain["run"], start)
            if found.state.run_id != chain["run"]:
                return ""

    def _catch_up_with_chain(self) -> None:
        if standing.look(self.place).live:
            return
        chain = target.chain_past(self.place)
        if chain:
            self.place = chain.place

    def _follow_run(self, found: Standing, chained: bool) -> stream.Outcome:
        task = stream.current_task(found)
        if task:
            self._follower.say(f"  task: {task}")
        outcome = stream.to_the_end(self._follower, found, self._tail, chained)
        if not standing.look(self.place).live:
            files.remove(self.place.sidecar(".pid"))
        return outcome

    def _wait_for_run(self, run_id: str, chain_start: events.Start) -> Standing:
        """Wait until the chain's next run begins, or its process dies."""

        def is_over() -> bool:
            if standing.look(self.place).state.run_id == run_id:
                return True
            return not proctable.same(chain_start["pid"], chain_start["birth"])

        self._follower.until(is_over, lambda: "between plans")
        return standing.look(self.place)


def _pid_of(found: Standing) -> int | None:
    """The pid that the run has, or that it had."""
    if found.pid:
        return found.pid
    return found.state.start["pid"] if found.state.start else None


def _final_status(last_plan_status: str, chain: events.Chain | None) -> str:
    chain_completed = chain is not None and chain.get("code") == 0
    if last_plan_status == "complete" and not chain_completed:
        ran_every_plan = chain is not None and chain.get("not_run") == [] and not chain.get("reason")
        return (
            "incomplete (an earlier plan did not complete)"
            if ran_every_plan
            else "incomplete (the chain stopped early)"
        )
    return last_plan_status
