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

# Between the lines of a key there may be escapes, quotes, the marks of a comment or a diff, or pytest's "E".
_LINE_BREAK = r"(?:\\[rn]|[^A-Za-z0-9]|E(?= )){1,200}"
_KEY_HEADER = rf"{_LINE_BREAK}[A-Z][\w-]{{2,20}}: [^\n\\]{{1,80}}(?=[\n\\])"  # such as "Proc-Type: 4,ENCRYPTED"
_KINDS = {
    "a private key": (
        rf"-----BEGIN [A-Z ]{{0,20}}PRIVATE KEY[A-Z ]{{0,6}}-----(?:{_KEY_HEADER}){{0,3}}"
        rf"(?:{_LINE_BREAK})?[A-Za-z0-9+/=]{{32,}}(?:{_LINE_BREAK}[A-Za-z0-9+/=]{{16,}})*"
    ),
    "an AWS key": r"A[KS]IA(?<![A-Z]A[KS]IA)[A-Z0-9]{16}(?![A-Za-z0-9])",
    "a GitHub token": r"g(?:h[pousr]_[A-Za-z0-9]{30,}|ithub_pat_\w{30,})",
    "a GitLab token": r"glpat-[\w-]{20,}",
    "an npm token": r"npm_[A-Za-z0-9]{36,}",
    "a PyPI token": r"pypi-AgE[\w-]{40,}",
    "an Anthropic or OpenAI key": r"sk-(?<![aeiu]sk-)(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{32,})",
    "a Hugging Face token": r"hf_[A-Za-z]{34}(?!\w)",
    "a SendGrid key": r"SG\.[\w-]{22}\.[\w-]{43}",
    "a Stripe key": r"sk_live_[A-Za-z0-9]{16,}",
    "a restricted Stripe key": r"rk_live_[A-Za-z0-9]{16,}",
    "a Stripe webhook's secret": r"whsec_[A-Za-z0-9]{32,}",
    "a Slack token": r"x(?:ox[abprs]|app)-[A-Za-z0-9-]{16,}",
    "a Slack webhook": r"hooks\.slack\.com/services/T\w+/B\w+/\w{20,}",
    "a Google key": r"AIza[\w-]{35}(?![\w+/-])",
    "a Google client's secret": r"GOCSPX-[\w-]{28}",
}
_PLACEHOLDER = (
    r"(?i)example(?!\.\w)|placeholder|redacted|(?:change|replace)[-_ ]?(?:me|this|with)|(?<![a-z0-9])your[-_ ]"
    r"|[-_ ]here$|x{6}|0{8}|\*{3}|\.{3}|^<.*>$|^\$\w+$|\$[{(]|\{\{"
)
_ONLY_WORDS = r"(?:[a-z0-9]{1,15}[-_]+)*[a-z0-9]{0,15}"  # as in "xoxb-valid-test-token"

_SECRET_WORD = (
    r"(?:TOKEN|SECRET|PASS(?:WORD|WD|PHRASE)?|(?:API|SECRET|ACCESS|PRIVATE)KEY|(?<![A-Z])(?:KEY|PAT|CREDENTIAL|DSN)"
    r"|WEBHOOK(?:_URL)?|(?<=_)(?:PWD?|AUTH))S?(?![A-Z])"
)
_ONLY_ABOUT_A_SECRET = (
    r"PUBLIC|PUBLISHABLE|(?:CACHE|CONFIG|SORT|PARTITION|PRIMARY|ROUTING)_KEY"
    r"|_(?:FILE|PATH|DIR|(?<!WEBHOOK_)UR[LI]|ENDPOINT|ID|NAME|PREFIX|TYPE|ALGORITHM)$"
)
_PASSWORD_IN_A_URL = r"://[^\s:/@]*:([^\s/]+)@"
_PARAMETER = r"(?:^|[?&;])([\w-]{1,60})=([^\s&;]+)"  # of a URL, or of a database's connection string
_ASSIGNMENT = (
    r"(?m)^[ \t]*(?:export[ \t]+)?([\w.]+)[ \t]*[=:][ \t]*"
    r"""(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|`([^`]*)`|(.*))"""
)
_FILE_OF_SECRETS = (
    r"(?i)\.env(?:\.(?:(?:\w+\.)?local|prod|production|staging|bak|backup|old|orig))?"
    r"|\.netrc|\.pypirc|\.pgpass|\.git-credentials|.*\.(?:p12|pfx|jks)"
)
_ENV_FILE = r"(?i)\.env(?:rc|[._-].*)?|.*\.env"
_EXAMPLE = r"(?i)example|sample|template|dist$|defaults?$"


class Secret(NamedTuple):
    start: int
    text: str
    what: str  # such as "a GitHub token". It gives nothing away.


_learnt: dict[str, str] = {}  # the name of each value
_public_by: list[Callable[[str], bool]] = []


def is_a_file_of_secrets(path: str) -> bool:
    return bool(re.fullmatch(_FILE_OF_SECRETS, os.path.basename(path))) or f"/{path}".endswith("/.aws/credentials")


def is_an_env_file(path: str) -> bool:
    return bool(re.fullmatch(_ENV_FILE, os.path.basename(path)))


def is_an_example(path: str) -> bool:
    return bool(re.search(_EXAMPLE, os.path.basename(path)))


def set_in(env_file_text: str) -> dict[str, str]:
    """The secrets that a .env file sets, each with its name."""
    found = {}
    for name, in_double, in_single, in_backticks, bare in re.findall(_ASSIGNMENT, env_file_text):
        value = in_double.replace("\\n", "\n") or in_single or in_backticks or re.sub(r"\s#.*", "", bare)
        found.update(dict.fromkeys(_secrets_of(name, value), name))
    return found


def learn(named: Mapping[str, str]) -> None:
    _learnt.update(_in_each_spelling(named))


def spare(is_public: Callable[[str], bool]) -> None:
    """From now on, a value that passes this test is not masked. It is asked only when the value turns up."""
    _public_by[:] = [functools.cache(is_public)]


@functools.cache
def _of_the_environment() -> dict[str, str]:
    named = {secret: name for name, value in os.environ.items() for secret in _secrets_of(name, value)}
    return _in_each_spelling(named)


def _secrets_of(name: str, value: str) -> list[str]:
    candidates = re.findall(_PASSWORD_IN_A_URL, value)
    candidates += [inner for key, inner in re.findall(_PARAMETER, value) if _is_named_as_a_secret(key, inner)]
    if not candidates and _is_named_as_a_secret(name, value):
        lines = [line.strip() for line in value.splitlines() if not line.startswith("-----")]
        candidates = [re.sub(r"(?i)^(?:bearer|basic|token) +", "", line) for line in lines]
    return [secret for secret in candidates if len(secret) >= SHORTEST and not re.search(_PLACEHOLDER, secret)]


def _is_named_as_a_secret(name: str, value: str) -> bool:
    """A name such as TOKEN_AUDIENCE only starts like a secret's. Then the value must have digits, and be no address."""
    name = name.upper()
    if not re.search(_SECRET_WORD, name) or re.search(_ONLY_ABOUT_A_SECRET, name):
        return False
    if value.startswith(("/", "./")) and os.path.exists(value):
        return False
    if re.search(rf"{_SECRET_WORD}(?:_BASE|_?\d+)?$", name):
        return True
    return bool(re.search(r"\d", value)) and not re.match(r"/|\w+://", value)


def _in_each_spelling(named: Mapping[str, str]) -> dict[str, str]:
    """As it is, in a quoted string, and in and out of a URL."""
    found = {}
    for value, name in named.items():
        from urllib.parse import quote, unquote  # `status` seldom needs it, and starts sooner without.

        spellings = [value, json.dumps(value)[1:-1], repr(value)[1:-1], quote(value, safe="", errors="replace")]
        found.update(dict.fromkeys([*spellings, unquote(value)], name))
    return found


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
