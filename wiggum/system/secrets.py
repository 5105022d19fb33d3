"""What a secret is, and the filter that masks one.

The values that are known to be secret belong to the process, as its environment does. So any text can be masked.
"""

from __future__ import annotations

import functools
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

MASK = "[secret]"
SHORTEST = 12

_LINE_BREAK = r"""(?:[\s"'+,]|\\[rn]){1,200}"""  # also as a string in code or JSON spells it
_KEY_HEADER = rf"{_LINE_BREAK}[A-Z][\w-]{{2,20}}: [^\n\\]{{1,80}}(?=[\n\\])"  # such as "Proc-Type: 4,ENCRYPTED"
_KINDS = {
    "a private key": (
        rf"-----BEGIN [A-Z ]{{0,20}}PRIVATE KEY[A-Z ]{{0,6}}-----(?:{_KEY_HEADER}){{0,3}}"
        rf"(?:{_LINE_BREAK})?[A-Za-z0-9+/=]{{32,}}(?:{_LINE_BREAK}[A-Za-z0-9+/=]{{16,}})*"
    ),
    "an AWS key": r"A[KS]IA(?<![A-Za-z0-9+/]A[KS]IA)[A-Z0-9]{16}(?![A-Za-z0-9+/])",
    "a GitHub token": r"g(?:h[pousr]_[A-Za-z0-9]{30,}|ithub_pat_\w{30,})",
    "a GitLab token": r"glpat-[\w-]{20,}",
    "an npm token": r"npm_[A-Za-z0-9]{36,}",
    "a PyPI token": r"pypi-AgE[\w-]{40,}",
    "an Anthropic or OpenAI key": r"sk-(?<![A-Za-z]sk-)(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{32,})",
    "a Stripe key": r"sk_live_[A-Za-z0-9]{16,}",
    "a restricted Stripe key": r"rk_live_[A-Za-z0-9]{16,}",
    "a Slack token": r"xox[abprs]-[A-Za-z0-9-]{16,}",
    "a Google key": r"AIza(?<![A-Za-z0-9+/]AIza)[\w-]{35}(?![\w+/-])",
}
_PLACEHOLDER = (
    r"(?i)example(?!\.\w)|placeholder|redacted|(?:change|replace)[-_ ]?(?:me|this|with)|(?<![a-z0-9])your[-_ ]"
    r"|[-_ ]here$|x{6}|0{8}|\*{3}|\.{3}|^<.*>$|^\$\w+$|\$[{(]|\{\{"
)
_ONLY_WORDS = r"(?:[a-z0-9]{1,15}[-_]+)*[a-z0-9]{0,15}"  # as in "xoxb-valid-test-token"

_SECRET_NAME = (
    r"(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|APIKEY|(?<![A-Z])(?:KEY|PASS|PAT|CREDENTIAL))S?(?![A-Z])"
    r"|_(?:PWD|AUTH)$"
)
_ONLY_ABOUT_A_SECRET = (
    r"PUBLIC|PUBLISHABLE|^GIT_CONFIG_KEY|_(?:FILE|PATH|DIR|UR[LI]|ENDPOINT|ID|NAME|PREFIX|TYPE|HEADER|ALGORITHM)$"
)
_PASSWORD_IN_A_URL = r"://[^\s:/@]*:([^\s/]+)@"
_ASSIGNMENT = r"""(?m)^[ \t]*(?:export[ \t]+)?([\w.]+)[ \t]*[=:][ \t]*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|(.*))"""
_FILE_OF_SECRETS = (
    r"(?i)\.env(?:\.(?:(?:\w+\.)?local|prod|production|staging|bak|backup|old|orig))?"
    r"|\.netrc|\.pypirc|\.git-credentials|.*\.(?:p12|pfx|jks)"
)
_ENV_FILE = r"(?i)(?!.*(?:example|sample|template))(?:\.env(?:rc|[._-].*)?|.*\.env)"


class Secret(NamedTuple):
    start: int
    text: str
    what: str  # such as "a GitHub token". It gives nothing away.


_learnt: dict[str, str] = {}  # the name of each value
_public_by: list[Callable[[str], bool]] = []


def is_a_file_of_secrets(path: str) -> bool:
    return bool(re.fullmatch(_FILE_OF_SECRETS, os.path.basename(path)))


def is_an_env_file(path: str) -> bool:
    return bool(re.fullmatch(_ENV_FILE, os.path.basename(path)))


def learn(env_file_text: str) -> None:
    for name, in_double, in_single, bare in re.findall(_ASSIGNMENT, env_file_text):
        value = in_double.replace("\\n", "\n") or in_single or re.sub(r"\s#.*", "", bare)
        _learnt.update(_secrets_among({name: value}))


def spare(is_public: Callable[[str], bool]) -> None:
    """From now on, a value that passes this test is not masked. It is asked only when the value turns up."""
    _public_by[:] = [functools.cache(is_public)]


@functools.cache
def _of_the_environment() -> dict[str, str]:
    return _secrets_among(os.environ)


def _secrets_among(variables: Mapping[str, str]) -> dict[str, str]:
    found = {}
    for name, value in variables.items():
        candidates = re.findall(_PASSWORD_IN_A_URL, value)
        if not candidates and _is_a_secret_name(name.upper()) and not os.path.exists(value):
            candidates = [line.strip() for line in value.splitlines() if not line.startswith("-----")]
        for candidate in candidates:
            if len(candidate) >= SHORTEST and not re.search(_PLACEHOLDER, candidate):
                found.update(dict.fromkeys(_spellings(candidate), name))
    return found


def _is_a_secret_name(name: str) -> bool:
    return bool(re.search(_SECRET_NAME, name)) and not re.search(_ONLY_ABOUT_A_SECRET, name)


def _spellings(value: str) -> set[str]:
    """As it is, in a quoted string, and in a URL."""
    from urllib.parse import quote  # Most environments have no use for it, and `status` starts sooner without.

    return {value, json.dumps(value)[1:-1], quote(value, safe="", errors="replace")}


@functools.cache
def _patterns() -> dict[str, re.Pattern[str]]:
    """Each begins with plain letters, which makes a search for it quick."""
    return {what: re.compile(pattern) for what, pattern in _KINDS.items()}


def _keys_in(text: str) -> Iterator[Secret]:
    for what, pattern in _patterns().items():
        for found in pattern.finditer(text):
            sample = found[0][:100]  # Further into a private key, any of these may come by chance.
            if not re.search(_PLACEHOLDER, sample) and not re.fullmatch(_ONLY_WORDS, found[0]):
                yield Secret(found.start(), found[0], what)


def _values_in(text: str) -> Iterator[Secret]:
    for value, name in {**_learnt, **_of_the_environment()}.items():
        start = text.find(value)
        while start >= 0:
            yield Secret(start, value, f"the value of {name}")
            start = text.find(value, start + len(value))


def find(text: str) -> list[Secret]:
    """In the order of the text. Whether a tracked file holds one already is for the caller to ask."""
    return sorted([*_values_in(text), *_keys_in(text)])


def mask(text: str, unless_in: str = "") -> str:
    if len(text) < SHORTEST:
        return text
    values = [secret for secret in _values_in(text) if not any(is_public(secret.text) for is_public in _public_by)]
    pieces = []
    position = 0
    for secret in sorted([*values, *_keys_in(text)]):
        if secret.text not in unless_in:
            if secret.start >= position:  # Otherwise it overlaps the one before.
                pieces += [text[position : secret.start], MASK]
            position = max(position, secret.start + len(secret.text))
    return "".join(pieces) + text[position:]
