"""The `benchmark` commands, which run after each step. The next prompt gets their latest output."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from wiggum.engine import prompts
from wiggum.engine.children import Children
from wiggum.engine.recorder import Recorder
from wiggum.runs import events


class Benchmarks:
    def __init__(self, commands: Sequence[str], children: Children, recorder: Recorder) -> None:
        self._commands = commands
        self._children = children
        self._recorder = recorder
        self._latest = ""

    @property
    def section(self) -> str:
        """The latest results, for a prompt."""
        if not self._latest:
            return ""
        return prompts.section("Latest benchmarks", prompts.quoted(self._latest))

    def measure(self, cwd: str, env: Mapping[str, str]) -> None:
        results = []
        for command in self._commands:
            ran = self._children.shell(command, cwd, env)
            self._recorder.emit(events.Benchmark(type="benchmark", command=command, output=ran.output, code=ran.code))
            results.append(f"--- Benchmark: {command} ---\n{ran.output}")
        self._latest = "\n".join(results)
