"""Reading the targets that a Makefile, a package.json or the like defines. Nothing is run to find them."""

from __future__ import annotations

import fnmatch
import json
import os
import re
from collections.abc import Iterator

from wiggum.detection import evidence, runners
from wiggum.detection.model import Runner
from wiggum.errors import UserError

_MAX_RECIPE_LENGTH = 50_000
_ASSIGNMENT = re.compile(r"(?m)^(?:export )?(\w+)[ \t]*[:?]*=[ \t]*(.{0,200})")
_VARIABLE = re.compile(r"\$[({](\w+)[)}]|\{\{ *(\w+) *\}\}")
_INCLUDE = re.compile(r"(?m)^-?include +([\w./* -]+)$")
_SHELL_SCRIPT = re.compile(r"(?<![\w./$-])(?:[\w./-]+\.sh|(?:\./)?scripts?/[\w-]+)(?![\w./-])")
_ECHO = r"""\b(?:echo|printf) (?!.*no test specified)(?:"[^"\n]*"|'[^'\n]*'|>&2|[^&;|>\n])*"""  # up to a redirection
_MESSAGE = re.compile(rf"(?m){_ECHO}|\b(?:desc|description|summary) ?[:=].*| #.*")
_NAME = re.compile(r"\w[\w:.*/-]*")


def _scripts(path: str) -> dict[str, str]:
    try:
        scripts = json.loads(evidence.read(path) or "{}").get("scripts") or {}
        return {name: _as_text(script) for name, script in scripts.items()}
    except (ValueError, AttributeError, RecursionError) as error:
        raise UserError(f"{path} cannot be read ({error}). Mend it first.") from None


def _as_text(script: object) -> str:
    if isinstance(script, list):  # Composer allows a list of commands.
        return "\n".join(map(str, script))
    return str(script)


def _with_includes(path: str) -> str:
    texts = [evidence.read(path)]
    for globs in _INCLUDE.findall(texts[0]):
        texts += [evidence.read(included) for included in evidence.paths(os.path.dirname(path), globs)]
    return "\n".join(texts)


def _with_variables_filled_in(text: str) -> str:
    values = dict(_ASSIGNMENT.findall(text))

    def value(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        return str(values.get(name, name.lower()))

    once = _VARIABLE.sub(value, text)
    return _VARIABLE.sub(value, once)


def _matches(path: str, pattern: str) -> list[re.Match[str]]:
    text = _with_includes(path).replace("\\\n", " ")
    return list(re.finditer(pattern, _with_variables_filled_in(text), re.MULTILINE))


def _bodies(matches: list[re.Match[str]]) -> dict[str, str]:
    bodies: dict[str, str] = {}
    for match in matches:
        for name in match["names"].split() or [runners.UNNAMED_TARGET]:
            bodies[name] = bodies.get(name, "") + match["body"]
    return bodies


def _without_messages(recipe: str) -> str:
    """What a recipe prints, or says of itself, is not what it does."""
    return _MESSAGE.sub("", recipe[:_MAX_RECIPE_LENGTH])


class Recipes:
    """The targets that one runner has in one folder."""

    def __init__(self, runner: Runner, folder: str) -> None:
        self._runner = runner
        self._folder = folder
        self.bodies: dict[str, str] = {}
        self._take_arguments: set[str] = set()
        for path in evidence.paths(folder, runner.files):
            matches = _matches(path, runner.recipe) if runner.recipe else []
            self._take_arguments = {match["names"] for match in matches if match.groupdict().get("parameters")}
            bodies = _bodies(matches) if runner.recipe else _scripts(path)
            self.bodies = {name: _without_messages(body) for name, body in bodies.items()}
            if self.bodies:
                break

    def _without_arguments(self, call: str) -> Iterator[str]:
        """In `just run black`, black is an argument of run, even if there is such a target."""
        for word in _NAME.findall(call):
            yield word
            if word in self._take_arguments and call.startswith("just "):
                return

    def _called_by(self, name: str) -> list[str]:
        if not self._runner.calls:
            return []
        calls = re.findall(self._runner.calls, self.bodies[name])
        words = [word for call in calls for word in self._without_arguments(call)]
        if not self._runner.recipe:  # A package manager runs these unasked.
            words += [f"pre{name}", f"post{name}"]
        called = []
        for word in words:
            if "*" in word:
                pattern = word.replace(".*", "*").rstrip("/")  # pnpm takes /^test:.*/ where others take test:*
                called += fnmatch.filter(self.bodies, pattern)
            elif word in self.bodies:
                called.append(word)
        return called

    def reached_from(self, name: str) -> set[str]:
        """The target, and all that it calls, directly or not."""
        reached = set()
        waiting = [name]
        while waiting:
            target = waiting.pop()
            if target not in reached:
                reached.add(target)
                waiting += self._called_by(target)
        return reached

    def whole_text(self, name: str) -> str:
        """The recipes that the target reaches, and the shell scripts that they name."""
        text = "\n".join(self.bodies[target] for target in sorted(self.reached_from(name)))
        for script in sorted(set(_SHELL_SCRIPT.findall(text))):
            script_text = evidence.read(os.path.join(self._folder, script))
            text += "\n" + _without_messages(script_text)
        return text
