"""The checks that each kind of project usually has, and what keeps this project from running any of them."""

from __future__ import annotations

import glob
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from wiggum.control.preflight import PYTHON_MARKERS
from wiggum.errors import UserError
from wiggum.system import files

_NODE_LOCKFILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_NODE_RUNNERS = {"npm": "npx", "pnpm": "pnpm exec", "yarn": "yarn", "bun": "bunx"}
_NPM_PLACEHOLDER = "no test specified"  # `npm init` writes a test script that says this, and fails.
_PYTHON_LOCKFILES = {"uv.lock": "uv", "poetry.lock": "poetry"}
_PYTHON_MANIFESTS = (*PYTHON_MARKERS, "requirements-dev.txt", "setup.cfg", "pytest.ini", "tox.ini")
_VIRTUALENVS = (".venv", "venv")


class Candidate(NamedTuple):
    line: str  # for .wiggumrc
    obstacle: str = ""  # why it cannot run here, if it cannot


class Preset(NamedTuple):
    title: str
    markers: tuple[str, ...]  # Any one of these files suggests the preset.
    candidates: Callable[[], Iterator[Candidate]]


def _needing_program(line: str, program: str) -> Candidate:
    if shutil.which(program):
        return Candidate(line)
    return Candidate(line, f"{program} is not on PATH")


def _package_section(package: Any, name: str) -> dict[str, Any]:
    return {**package.get(name, {})}  # Unlike dict(), this raises TypeError for all but a mapping.


def _node_manager() -> str:
    for lockfile, manager in _NODE_LOCKFILES.items():
        if os.path.exists(lockfile):
            return manager
    return "npm"


class _NodeProject:
    def __init__(self) -> None:
        try:
            package = json.loads(files.read_if_present("package.json") or "{}")
            scripts = _package_section(package, "scripts")
            self.dependencies = _package_section(package, "dependencies")
            self.dependencies.update(_package_section(package, "devDependencies"))
        except (ValueError, TypeError, AttributeError) as error:
            raise UserError(f"package.json cannot be read ({error}). Mend it first.") from None
        self.scripts = {name for name, script in scripts.items() if _NPM_PLACEHOLDER not in str(script)}
        self.manager = _node_manager()

    def _needing_script(self, line: str, script: str) -> Candidate:
        if script in self.scripts:
            return Candidate(line)
        return Candidate(line, f"package.json has no {script} script")

    def checks(self) -> Iterator[Candidate]:
        type_check = "type-check"
        if type_check not in self.scripts and "typecheck" in self.scripts:
            type_check = "typecheck"
        test = "run test" if self.manager == "bun" else "test"  # `bun test` is bun's own runner.
        yield self._needing_script(f"verify = {self.manager} run {type_check}", type_check)
        yield self._needing_script(f"verify = {self.manager} {test}", "test")
        yield self._needing_script(f"verify = {self.manager} run build", "build")

    def lint(self) -> Candidate:
        fix = "-- --fix" if self.manager == "npm" else "--fix"  # npm passes on only the flags after `--`.
        return self._needing_script(f"autofix = {self.manager} run lint {fix}", "lint")

    def prettier(self) -> Candidate:
        line = f"autofix = {_NODE_RUNNERS[self.manager]} prettier --write ."
        if "prettier" in self.dependencies:
            return Candidate(line)
        return Candidate(line, "package.json lacks prettier")


def _node() -> Iterator[Candidate]:
    project = _NodeProject()
    yield from project.checks()
    yield project.lint()


def _astro() -> Iterator[Candidate]:
    project = _NodeProject()
    yield from project.checks()
    yield project.prettier()


def _python_command(tool: str) -> str | None:
    """The command that runs the tool, if the project locks it, has it in a virtualenv, or declares it."""
    for lockfile, runner in _PYTHON_LOCKFILES.items():
        if f'name = "{tool}"' in files.read_if_present(lockfile):
            return f"{runner} run {tool}"
    declared = any(re.search(rf"\b{tool}\b", files.read_if_present(name)) for name in _PYTHON_MANIFESTS)
    for virtualenv in _VIRTUALENVS:
        path = f"{virtualenv}/bin/{tool}"
        if os.path.exists(path):
            return path
    return tool if declared else None


def _needing_python_tool(template: str, tool: str) -> Candidate:
    command = _python_command(tool)
    if command:
        return Candidate(template.format(tool=command))
    return _needing_program(template.format(tool=tool), tool)


def _python() -> Iterator[Candidate]:
    yield _needing_python_tool("autofix = {tool} format . && {tool} check --fix .", "ruff")
    yield _needing_python_tool("verify = {tool}", "pytest")


def _bash() -> Iterator[Candidate]:
    shellcheck = "verify = shellcheck -s bash"
    patterns = [pattern for pattern in ("*.sh", "*/*.sh") if glob.glob(pattern)]
    if patterns:
        yield _needing_program(" ".join([shellcheck, *patterns]), "shellcheck")
    else:
        yield Candidate(f"{shellcheck} *.sh", "there is no .sh file")

    bats = "verify = bats test/"
    if glob.glob("test/*.bats"):
        yield _needing_program(bats, "bats")
    else:
        yield Candidate(bats, "test/ has no .bats file")


def _go() -> Iterator[Candidate]:
    yield Candidate("autofix = go fmt ./...")
    yield Candidate("verify = go vet ./...")
    yield Candidate("verify = go test ./...")


def _rust() -> Iterator[Candidate]:
    yield _needing_program("autofix = cargo fmt", "cargo-fmt")
    yield _needing_program("verify = cargo clippy --all-targets -- -D warnings", "cargo-clippy")
    yield Candidate("verify = cargo test")


PRESETS = {  # in the order of detection
    "next": Preset("Next.js", ("next.config.js", "next.config.ts", "next.config.mjs"), _node),
    "astro": Preset("Astro", ("astro.config.mjs", "astro.config.ts"), _astro),
    "python": Preset("Python", PYTHON_MARKERS, _python),
    "node": Preset("Node.js", ("package.json",), _node),
    "go": Preset("Go", ("go.mod",), _go),
    "rust": Preset("Rust", ("Cargo.toml",), _rust),
    "bash": Preset("Bash", (".shellcheckrc", "test/run.sh"), _bash),
}


def choose(name: str | None) -> Preset:
    """The named preset, or else the first that the project's files suggest."""
    if name:
        return PRESETS[name]
    for preset in PRESETS.values():
        if any(os.path.exists(marker) for marker in preset.markers):
            return preset
    raise UserError(f"cannot tell what kind of project this is. Name one of: {', '.join(PRESETS)}.")
