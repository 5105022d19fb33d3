"""Telling what kind of failure a model provider's error is, whichever CLI passed it on."""

from __future__ import annotations

import calendar
import re
import time

from wiggum.agents.base import Failure, FailureKind
from wiggum.system.output import one_line

BAD_REQUEST = 400
UNAUTHORIZED = 401
PAYMENT_REQUIRED = 402
FORBIDDEN = 403
NOT_FOUND = 404
REQUEST_TIMEOUT = 408
CONFLICT = 409
TOO_MANY_REQUESTS = 429
SERVER_ERROR = 500

_GATEWAY_ERRORS = (502, 503, 504)
_MESSAGE_WIDTH = 400


def _any_of(*wordings: str) -> re.Pattern[str]:
    return re.compile("|".join(wordings), re.IGNORECASE)


_NO_CREDIT = _any_of(
    "insufficient.(?:quota|credits|balance)",
    r"quota exceeded\. check",
    "exceeded your current quota",
    "credit balance",
    "billing_error",
    "out of credits",
    "hit your spend cap",
    "your ChatGPT plan, upgrade",
    "disabled organization|organization has been disabled",
)
# No wait cures these, whatever their status. Each has its remedy.
_HOPELESS = {
    _any_of("budget has been exceeded", "budget_exceeded", "ExceededBudget"): "raise the gateway's budget",
    _any_of("spending cap", "prepayment credits are depleted"): "raise the cap or add credit",
    _any_of(r"quota exceeded for metric.*\blimit: 0\b"): "your plan has no quota for this model, so choose another",
    _any_of("does not support tools", "no endpoints found that support tool"): "choose a model that can call tools",
    _any_of("requires --jinja", "requires --enable-auto-tool-choice"): "start the server with that flag",
}
_TOO_LARGE = {
    _any_of("exceeds the available context size"): "give the server a larger context, as with llama-server -c 65536",
    _any_of("request too large for .* per min"): "raise the account's limit on tokens, or choose another model",
}
# Google words a limit that resets within the minute just as OpenAI words an empty account.
_GOOGLES_LIMIT = _any_of("RESOURCE_EXHAUSTED", "please retry in")
_LONG_CONTEXT_COSTS_EXTRA = _any_of("credits (?:are )?required for", "extra usage is required")
_SPENDING_LIMIT = _any_of("your specified (?:workspace )?API usage limits")
_REGAIN_ACCESS = r"regain access on (?P<day>\d{4}-\d\d-\d\d)(?: at (?P<clock>\d\d:\d\d))?"
_LIMIT_REACHED = _any_of("rate.limit", "usage.limit", "too many requests", "throttl")
_NOT_LOGGED_IN = _any_of("authentication_error", "no api key", "api key not valid", "token could not be refreshed")

# Some providers send these with a status that means something else, such as 403 or 500.
_BAD_REQUEST = _any_of(
    "(?<!took )(?<!taking )too long",
    "too.large",
    "context.(?:length|window|size)",
    "content.filter",
    "flagged",
)
_BAD_SETTING = _any_of(
    "effort",
    "(?:unsupported|unknown).(?:value|parameter|model)",
    "model_not_found|invalid model",
    "model.{0,80}(?:is not supported|does not exist)",
)
_OUTAGE = _any_of(
    "overloaded|at capacity|high demand|unavailable",
    "server.error|internal.error|api_error|bad gateway|upstream",
    "connect|network|socket|fetch failed|other side closed|terminated",
    "timed?.?out",
    "stream (?:ended|closed|error)|ended without|empty response",
    "ECONN|ENOTFOUND|EAI_AGAIN|EPIPE|error sending request",
    "try again|you can retry",
)


def _spending_limit(detail: str, message: str) -> Failure:
    """The user set this limit on the account. It resets on a date, which may be weeks away."""
    message += " (raise that limit, or set a fallback)"
    date = re.search(_REGAIN_ACCESS, detail)
    if not date:
        return Failure(FailureKind.BILLING, message)
    moment = time.strptime(f"{date['day']} {date['clock'] or '00:00'}", "%Y-%m-%d %H:%M")
    return Failure(FailureKind.LIMIT, message, calendar.timegm(moment))


def _is_outage(status: int | None, detail: str) -> bool:
    if status:
        return status >= SERVER_ERROR or status in (REQUEST_TIMEOUT, CONFLICT)
    return bool(_OUTAGE.search(detail))


def api_failure(status: int | None, detail: str, message: str, resets_at: float | None = None) -> Failure:
    """Classify an error. `detail` is what the API sent, and never anything that a model wrote."""
    message = one_line(message, _MESSAGE_WIDTH)
    for wording, remedy in _HOPELESS.items():
        if wording.search(detail):
            return Failure(FailureKind.BILLING, f"{message} ({remedy})")
    for wording, remedy in _TOO_LARGE.items():
        if wording.search(detail):
            return Failure(FailureKind.REQUEST, f"{message} ({remedy})", is_too_large=True)
    if _LONG_CONTEXT_COSTS_EXTRA.search(detail):
        return Failure(FailureKind.BILLING, f"{message} (add credit, or choose a model with a smaller context)")
    if _SPENDING_LIMIT.search(detail):
        return _spending_limit(detail, message)
    if _GOOGLES_LIMIT.search(detail):
        return Failure(FailureKind.LIMIT, message, resets_at)
    if status == PAYMENT_REQUIRED or _NO_CREDIT.search(detail):
        return Failure(FailureKind.BILLING, f"{message} (no credit left: add some, or set a fallback)")
    if status == TOO_MANY_REQUESTS or _LIMIT_REACHED.search(detail):
        return Failure(FailureKind.LIMIT, message, resets_at)
    if _BAD_REQUEST.search(detail) and status not in _GATEWAY_ERRORS:
        return Failure(FailureKind.REQUEST, message)
    if status in (UNAUTHORIZED, FORBIDDEN) or _NOT_LOGGED_IN.search(detail):
        return Failure(FailureKind.LOGIN, message)
    if status == NOT_FOUND:
        return Failure(FailureKind.REFUSED, f"{message} (check the model's name)")
    if _is_outage(status, detail):
        return Failure(FailureKind.OUTAGE, message)
    if _BAD_SETTING.search(detail):
        return Failure(FailureKind.REFUSED, f"{message} (change the model or the effort)")
    return Failure(FailureKind.REQUEST, message)
