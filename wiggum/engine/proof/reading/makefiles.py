"""The part of a Makefile or a justfile that some of its targets depend on."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

_ASSIGNMENT = re.compile(r"(?:export +|override +)?(?P<name>[\w.-]+)\s*[:+?!]{0,2}=(?P<value>.*)")
_RULE = re.compile(r"@?(?P<targets>[^\s:#][^:]*):+(?P<needs>[^;]*);?(?P<recipe>.*)")
_REFERENCE = re.compile(r"\$[({](\w+)[)}]")
_BUILDS = ("all", "build", "clean")
_AFFECT_EVERY_TARGET = (".IGNORE", ".DEFAULT_GOAL", ".SHELLFLAGS", ".ONESHELL", "MAKEFLAGS", "SHELL")
JUDGING_NAME = re.compile(r"(?i)test|spec|check|verify|lint|validate|accept|smoke|e2e|cover|(?<![a-z])ci(?![a-z])")


class _Rule(NamedTuple):
    needs: list[str]
    recipe: list[str]


class Makefile:
    def __init__(self, text: str) -> None:
        self._rules: dict[str, _Rule] = {}
        self._variables: dict[str, list[str]] = {}
        current: list[_Rule] = []
        for line in text.replace("\\\n", " ").split("\n"):
            if not line.strip() or line.lstrip().startswith("#"):
                continue
            assignment = _ASSIGNMENT.match(line)
            rule = _RULE.match(line)
            if assignment:
                self._variables.setdefault(assignment["name"], []).append(assignment["value"].strip())
            elif rule:
                current = self._add_rule(rule)
            else:
                for open_rule in current:
                    open_rule.recipe.append(line.strip())

    def _add_rule(self, header: re.Match[str]) -> list[_Rule]:
        rules = [self._rules.setdefault(target, _Rule([], [])) for target in header["targets"].split()]
        for rule in rules:
            rule.needs.extend(header["needs"].split())
            if header["recipe"]:
                rule.recipe.append(header["recipe"].strip())
        return rules

    def judging_targets(self, named: Iterable[str]) -> list[str]:
        """The named targets, or the first. Their prerequisites count too, unless they only build the code."""
        waiting = list(named) or [target for target in self._rules if not target.startswith(".")][:1]
        phony = self._rules[".PHONY"].needs if ".PHONY" in self._rules else []
        found = set()
        while waiting:
            target = waiting.pop()
            if target in found or target not in self._rules:
                continue
            found.add(target)
            for need in self._rules[target].needs:
                if JUDGING_NAME.search(need) or (need in phony and need not in _BUILDS):
                    waiting.append(need)
        return sorted(found)

    def commands(self, targets: Iterable[str]) -> list[str]:
        """The lines of their recipes, roughly as the shell gets them."""
        lines = [line for target in targets for line in self._rules[target].recipe]
        return [_REFERENCE.sub(self._value, line).lstrip("@-+") for line in lines]

    def _value(self, reference: re.Match[str]) -> str:
        if reference[1] == "MAKE":
            return "make"
        return " ".join(self._variables.get(reference[1], []))

    def part(self, targets: Iterable[str]) -> str:
        """Their rules, with the variables that those use."""
        lines = []
        for target in (*targets, *_AFFECT_EVERY_TARGET):
            if target in self._rules:
                rule = self._rules[target]
                lines += [target, *rule.needs, *rule.recipe]
        waiting = [*_REFERENCE.findall("\n".join(lines)), *_AFFECT_EVERY_TARGET]
        used = set()
        while waiting:
            name = waiting.pop()
            if name in self._variables and name not in used:
                used.add(name)
                waiting += _REFERENCE.findall(" ".join(self._variables[name]))
        for name in sorted(used):
            lines += [name, *self._variables[name]]
        return "\n".join(lines)
