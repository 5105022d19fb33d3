"""The table of the words in braces that commands hold, such as `{npm}`. The first option that applies is taken."""

from __future__ import annotations

import re
import shlex

from wiggum.detection.evidence import (
    AllOf,
    AnyOf,
    Evidence,
    File,
    HereOrAbove,
    Installed,
    Not,
    Option,
    Text,
    ignored,
    in_ci,
)
from wiggum.system.programs import missing_program

_ANY_LOCKFILE = File("package-lock.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb")
_NAMES_A_MANAGER = Text("package.json", r'"packageManager"\s*:\s*"')


def _managed_by(manager: str, lockfiles: str) -> Evidence:
    named = Text("package.json", rf'"packageManager"\s*:\s*"{manager}@')
    locked = AllOf(File(lockfiles), Not(_NAMES_A_MANAGER))
    chosen = AnyOf(named, locked)
    inherited = AllOf(HereOrAbove(chosen), Not(_NAMES_A_MANAGER), Not(_ANY_LOCKFILE))
    return AnyOf(chosen, inherited)


def _npm_stands_in_for(manager: str) -> Evidence:
    """Only npm is installed, and neither a workspace nor a script needs the other."""
    needs_it = AnyOf(NODE_WORKSPACE, File(".yarnrc.yml"), Text("package.json", rf"\b{manager} "))
    return AllOf(Not(Installed(manager)), Installed("npm"), Not(HereOrAbove(needs_it)))


NODE_WORKSPACE = AnyOf(Text("package.json", r'"workspaces"\s*:'), Text("pnpm-workspace.yaml", "^packages:"))
PNPM = AllOf(_managed_by("pnpm", "pnpm-lock.yaml pnpm-workspace.yaml"), Not(_npm_stands_in_for("pnpm")))
YARN = AllOf(_managed_by("yarn", "yarn.lock"), Not(_npm_stands_in_for("yarn")))
BUN = _managed_by("bun", "bun.lock bun.lockb")
NPM = Not(AnyOf(PNPM, YARN, BUN))
MODERN_YARN = AllOf(YARN, HereOrAbove(AnyOf(File(".yarnrc.yml"), Text("package.json", '"yarn@[2-9]'))))
_UV_WITHOUT_A_LOCK = AllOf(ignored("uv.lock"), in_ci(r"\buv (?:run|sync)\b"))
UV = AnyOf(HereOrAbove(File("uv.lock")), _UV_WITHOUT_A_LOCK)
CARGO_WORKSPACE = Text("Cargo.toml", r"^\[workspace[\].]")
SOLUTION = File("*.sln *.slnx")
XCODE_SCHEME = Text("*.xcodeproj/xcshareddata/xcschemes/*.xcscheme", "<TestableReference")

_PYTHON_TOOLS = ("pytest", "tox", "nox", "ruff", "black", "isort", "flake8", "mypy", "pyright", "pre-commit")
_CMAKE_TEST_OPTION = r"(?i)option\s*\(\s*((?:\w+_)?(?:BUILD|ENABLE|WITH)_(?:UNIT_?)?TEST(?:S|ING)?|[A-Z]+_TESTS?)\s"
_FIRST_IPHONE = "xcrun simctl list devices available | grep -m1 iPhone | grep -oE '[0-9A-F-]{36}'"


def _python_tool(tool: str) -> tuple[Option, ...]:
    locked = f'^name = "{tool}"'
    declared = Text("pyproject.toml", rf"[\"']{tool}\b")
    from_uv = AnyOf(HereOrAbove(Text("uv.lock", locked)), AllOf(_UV_WITHOUT_A_LOCK, declared))
    in_an_extra = Text("pyproject.toml", rf"^\[project\.optional-dependencies\](?:\n(?!\[).*)*?[\"']{tool}\b")
    return (
        Option(f"uv run --all-extras {tool}", AllOf(from_uv, in_an_extra)),
        Option(f"uv run {tool}", from_uv),
        Option(f"poetry run {tool}", Text("poetry.lock", locked)),
        Option(f"pdm run {tool}", Text("pdm.lock", locked)),
        Option(f"pipenv run {tool}", Text("Pipfile.lock", f'"{tool}":')),
        Option(f".venv/bin/{tool}", File(f".venv/bin/{tool}")),
        Option(f"venv/bin/{tool}", File(f"venv/bin/{tool}")),
        Option(tool),
    )


WORDS: dict[str, tuple[Option, ...]] = {
    **{tool: _python_tool(tool) for tool in _PYTHON_TOOLS},
    "python": (
        Option("uv run python", UV),
        Option("poetry run python", File("poetry.lock")),
        Option(".venv/bin/python", File(".venv/bin/python")),
        Option("venv/bin/python", File("venv/bin/python")),
        Option("python3"),
    ),
    "mypy paths": (
        Option("", Text("pyproject.toml mypy.ini .mypy.ini setup.cfg", r"^\[(?:tool\.)?mypy\](?:\n(?!\[).*)*?\nfiles")),
        Option("{found}", in_ci(r"\bmypy(?: +--[\w-]+)* +([\w.][\w./]*)(?: +--[\w-]+)* *$")),
        Option("src", File("src")),
        Option("."),
    ),
    "unittest paths": (
        Option("", File("tests/__init__.py test/__init__.py")),
        Option("discover -s tests", File("tests/test*.py")),
        Option("discover -s test", File("test/test*.py")),
    ),
    "tsc mode": (Option("--build", in_ci(r"tsc +(?:-b|--build)\b")), Option("--noEmit")),
    "one python": (Option("--force-python python3", Text("noxfile.py", r"python=.*\ndef tests?\(")),),
    "skipped hooks": (Option("SKIP=no-commit-to-branch", Text(".pre-commit-config.yaml", "no-commit-to-branch")),),
    "npm": (Option("pnpm", PNPM), Option("yarn", YARN), Option("bun", BUN), Option("npm")),
    "npx": (Option("pnpm exec", PNPM), Option("yarn", YARN), Option("bunx", BUN), Option("npx")),
    "--": (Option("--", NPM),),  # npm passes on only the flags after this.
    "npm test": (Option("bun run test", BUN), Option("{npm} test")),  # `bun test` is bun's own runner.
    "workspace": (Option("--workspace", CARGO_WORKSPACE),),
    "all": (Option("--all", CARGO_WORKSPACE),),
    "shell scripts": (
        Option("*.sh */*.sh", AllOf(File("*.sh"), File("*/*.sh"))),
        Option("*.sh", File("*.sh")),
        Option("*/*.sh"),
    ),
    "gradle": (Option("./gradlew", File("gradlew")), Option("gradle")),
    "mvn": (Option("./mvnw", File("mvnw")), Option("mvn")),
    "solution": (Option("{found}", AnyOf(SOLUTION, File("*.csproj *.fsproj *.vbproj"))),),
    "xcode project": (
        Option("-workspace {found}", File("*.xcworkspace")),
        Option("-project {found}", File("*.xcodeproj")),
    ),
    "scheme": (Option("{found}", XCODE_SCHEME),),
    "destination": (
        Option("platform=macOS", Text("*.xcodeproj/project.pbxproj", "SDKROOT = macosx")),
        Option(f'"id=$({_FIRST_IPHONE})"'),
    ),
    "build": (Option("build", ignored("build")), Option(".build")),
    "test option": (Option("-D{found}=ON", Text("CMakeLists.txt", _CMAKE_TEST_OPTION)),),
    "configure": (
        Option("cmake -S . -B build {test option}", ignored("build")),
        Option("mkdir -p .build && echo '*' >.build/.gitignore && cmake -S . -B .build {test option}"),
    ),
}
_WORD = re.compile(r"( ?)\{(?!found)([a-z-][a-z0-9 -]*)\}")


def those_that_apply(options: tuple[Option, ...], folder: str) -> list[str]:
    found = ((option.text, option.evidence.find(folder)) for option in options)
    return [spell_out(text, folder).replace("{found}", shlex.quote(name)) for text, name in found if name]


def _spelling(word: str, folder: str) -> str:
    texts = those_that_apply(WORDS[word], folder)
    if word in ("python", *_PYTHON_TOOLS):  # A way to start it that is installed comes first.
        texts.sort(key=lambda text: bool(missing_program(text, folder)))
    return texts[0] if texts else ""


def spell_out(command: str, folder: str) -> str:
    def replacement(match: re.Match[str]) -> str:
        space, word = match.groups()
        text = _spelling(word, folder)
        return space + text if text else ""

    return _WORD.sub(replacement, command).strip()
