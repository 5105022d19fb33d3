"""The checks that each kind of project usually has, less those that this one cannot run."""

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

_LOCKFILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_PYTHON_MANIFESTS = (*PYTHON_MARKERS, "requirements-dev.txt", "setup.cfg", "pytest.ini", "tox.ini")
_PYTHON_RUNNERS = {"uv.lock": "uv", "poetry.lock": "poetry"}


class Candidate(NamedTuple):
    line: str
    obstacle: str  # why it cannot run here, if it cannot


class Preset(NamedTuple):
    title: str
    markers: tuple[str, ...]
    candidates: Callable[[], Iterator[Candidate]]


def _absent(program: str) -> str:
    return "" if shutil.which(program) else f"{program} is not on PATH"


def _package() -> dict[str, Any]:
    try:
        package = json.loads(files.read_if_present("package.json") or "{}")
        return {key: {**package.get(key, {})} for key in ("scripts", "dependencies", "devDependencies")}
    except (ValueError, TypeError, AttributeError) as error:
        raise UserError(f"package.json cannot be read ({error}). Mend it first.") from None


def _node(prettier: bool = False) -> Iterator[Candidate]:
    package = _package()
    scripts = {
        name: str(script) for name, script in package["scripts"].items() if "no test specified" not in str(script)
    }
    manager = next((name for lockfile, name in _LOCKFILES.items() if os.path.exists(lockfile)), "npm")

    def lacks(script: str) -> str:
        return "" if script in scripts else f"package.json has no {script} script"

    for script in (
        "typecheck" if "typecheck" in scripts and "type-check" not in scripts else "type-check",
        "test",
        "build",
    ):
        verb = "test" if script == "test" and manager != "bun" else f"run {script}"  # `bun test` is bun's own runner
        yield Candidate(f"verify = {manager} {verb}", lacks(script))
    if prettier:
        runner = {"npm": "npx", "pnpm": "pnpm exec", "yarn": "yarn", "bun": "bunx"}[manager]
        installed = "prettier" in {**package["dependencies"], **package["devDependencies"]}
        yield Candidate(f"autofix = {runner} prettier --write .", "" if installed else "package.json lacks prettier")
    else:
        yield Candidate(f"autofix = {manager} run lint{' --' * (manager == 'npm')} --fix", lacks("lint"))


def _python() -> Iterator[Candidate]:
    def locate(tool: str) -> tuple[str, str]:
        for lockfile, runner in _PYTHON_RUNNERS.items():
            if f'name = "{tool}"' in files.read_if_present(lockfile):
                return f"{runner} run {tool}", ""
        local = next(filter(os.path.exists, (f".venv/bin/{tool}", f"venv/bin/{tool}")), "")
        declared = any(re.search(rf"\b{tool}\b", files.read_if_present(name)) for name in _PYTHON_MANIFESTS)
        return local or tool, "" if local or declared else _absent(tool)

    (ruff, no_ruff), (pytest, no_pytest) = locate("ruff"), locate("pytest")
    yield Candidate(f"autofix = {ruff} format . && {ruff} check --fix .", no_ruff)
    yield Candidate(f"verify = {pytest}", no_pytest)


def _bash() -> Iterator[Candidate]:
    globs = " ".join(pattern for pattern in ("*.sh", "*/*.sh") if glob.glob(pattern))
    yield Candidate(
        f"verify = shellcheck -s bash {globs or '*.sh'}", _absent("shellcheck") if globs else "there is no .sh file"
    )
    yield Candidate("verify = bats test/", _absent("bats") if glob.glob("test/*.bats") else "test/ has no .bats file")


def _go() -> Iterator[Candidate]:
    lines = ("autofix = go fmt ./...", "verify = go vet ./...", "verify = go test ./...")
    return (Candidate(line, "") for line in lines)


def _rust() -> Iterator[Candidate]:
    yield Candidate("autofix = cargo fmt", _absent("cargo-fmt"))
    yield Candidate("verify = cargo clippy --all-targets -- -D warnings", _absent("cargo-clippy"))
    yield Candidate("verify = cargo test", "")


PRESETS = {  # in the order of detection
    "next": Preset("Next.js", ("next.config.js", "next.config.ts", "next.config.mjs"), _node),
    "astro": Preset("Astro", ("astro.config.mjs", "astro.config.ts"), lambda: _node(prettier=True)),
    "python": Preset("Python", PYTHON_MARKERS, _python),
    "node": Preset("Node.js", ("package.json",), _node),
    "go": Preset("Go", ("go.mod",), _go),
    "rust": Preset("Rust", ("Cargo.toml",), _rust),
    "bash": Preset("Bash", (".shellcheckrc", "test/run.sh"), _bash),
}


def choose(name: str | None) -> Preset:
    detected = (preset for preset in PRESETS.values() if any(map(os.path.exists, preset.markers)))
    if found := PRESETS[name] if name else next(detected, None):
        return found
    raise UserError(f"cannot tell what kind of project this is. Name one of: {', '.join(PRESETS)}.")


def steps(preset: Preset) -> tuple[list[str], list[str]]:
    """The lines for .wiggumrc, and those that were left out, each with its reason."""
    candidates = list(preset.candidates())
    return [it.line for it in candidates if not it.obstacle], [
        f"'{it.line}': {it.obstacle}." for it in candidates if it.obstacle
    ]
