"""Files such as package.json and pyproject.toml, of which only a part says how the work is judged."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Collection

from wiggum.engine.proof.reading import scripts
from wiggum.engine.proof.reading.makefiles import Makefile

_PYTHON_LINTERS = "ruff|mypy|pyright|basedpyright|ty|pylint|flake8|pycodestyle|black|isort|bandit"
_PYTHON_RUNNERS = "pytest|coverage|tox|nox|hatch.envs|poe|pdm.scripts"

# By the name of the file: the keys of a JSON object, the sections of a TOML or INI file, or a pattern of the text.
_LINT_KEYS = ("eslintConfig", "eslintIgnore", "prettier", "stylelint", "standard", "xo")
_RUNNER_KEYS = ("jest", "mocha", "ava", "tap", "vitest", "nyc", "c8")
_LINT_SECTIONS = {
    "pyproject.toml": rf"tool\.(?:{_PYTHON_LINTERS})\b.*",
    "setup.cfg": rf"(?:{_PYTHON_LINTERS})\b.*",
    "Cargo.toml": r"(?:workspace\.)?lints\b.*",
}
_RUNNER_SECTIONS = {
    "pyproject.toml": rf"tool|tool\.(?:{_PYTHON_RUNNERS})\b.*",
    "setup.cfg": rf"(?:tool:)?(?:{_PYTHON_RUNNERS}|testenv)\b.*",
    "Cargo.toml": r"test|profile\.test",
}
_LINT_TEXT = {
    "tsconfig.json": r'"(?:strict\w*|no[A-Z]\w+|skipLibCheck|checkJs)"\s*:\s*\w+|"exclude"\s*:[^\]]{0,2000}',
}
# A block that is never closed is matched as far as it goes, so that no text is searched twice.
_VITE_TESTS = r"(?m)^( *)test *:.*(?:\n(?:\1[ \t].*|$))*"
_GRADLE_TESTS = r"(?m)^(?=[^\s{]*[tT]est)[^\s{]+ *\{.*(?:\n(?!\}).*)*|^.*(?:ignoreFailures|[tT]est\.enabled).*"
_MAVEN_TESTS = (
    r"(?s)(?:surefire|failsafe|jacoco)[\w-]{0,20}plugin.*?(?:</plugin>|\Z)|<(?:skip\w*|maven\.test[\w.]*)>\w*"
)
_RUNNER_TEXT = {
    "Cargo.toml": r"(?m)^(?:test|doctest|autotests|harness) *=.*",
    "CMakeLists.txt": r"(?i)(?:add_test|set_tests_properties|enable_testing) *\([^)]{0,2000}",
    "pom.xml": _MAVEN_TESTS,
    "build.gradle": _GRADLE_TESTS,
    "build.gradle.kts": _GRADLE_TESTS,
    "vite.config.js": _VITE_TESTS,
    "vite.config.ts": _VITE_TESTS,
}
_SECTION_HEADER = re.compile(r"\s*\[\[?(?P<name>[\w.:\"' *,-]+)\]\]?\s*(?:[#;].*)?")


def lint_part(path: str, text: str) -> str:
    name = os.path.basename(path)
    if name == "package.json":
        return _json_part(text, _LINT_KEYS)
    return _sections(text, _LINT_SECTIONS.get(name)) + _matches(text, _LINT_TEXT.get(name))


def runner_part(path: str, text: str, entries: Collection[str]) -> str:
    """`entries` are the file's make targets or package scripts that a check runs."""
    name = os.path.basename(path)
    if name in ("package.json", "composer.json"):
        known = scripts.package_scripts(text)
        run = {entry: known[entry] for entry in entries if entry in known}
        return _as_text(run) + _json_part(text, _RUNNER_KEYS)
    if entries:
        return Makefile(text).part(sorted(entries))
    return _sections(text, _RUNNER_SECTIONS.get(name)) + _matches(text, _RUNNER_TEXT.get(name))


def _json_part(text: str, keys: Collection[str]) -> str:
    return _as_text({key: value for key, value in scripts.json_object(text).items() if key in keys})


def _as_text(fields: dict[str, object]) -> str:
    return json.dumps(fields, sort_keys=True, indent=1) if fields else ""


def _sections(text: str, wanted: str | None) -> str:
    if wanted is None:
        return ""
    lines = []
    is_wanted = False
    for line in text.split("\n"):
        header = _SECTION_HEADER.fullmatch(line[:200])
        if header:
            is_wanted = bool(re.fullmatch(wanted, re.sub(r"[\"' ]", "", header["name"])))
        if is_wanted and not line.lstrip().startswith("#"):
            lines.append(line + "\n")
    return "".join(lines)


def _matches(text: str, pattern: str | None) -> str:
    if pattern is None:
        return ""
    return "".join(found[0] + "\n" for found in re.finditer(pattern, text))
