"""Telling what kind of failure a model provider's error is, whichever CLI passed it on."""

from __future__ import annotations

import re

from wiggum.agents.base import Failure, FailureKind
from wiggum.system.output import one_line

UNAUTHORIZED = 401
PAYMENT_REQUIRED = 402
FORBIDDEN = 403
NOT_FOUND = 404
REQUEST_TIMEOUT = 408
CONFLICT = 409
TOO_MANY_REQUESTS = 429

_MESSAGE_WIDTH = 400
_CONTEXT_FULL = r"(?i)prompt is too long|context_length|context window|request_too_large"
_NO_CREDIT = r"(?i)insufficient_quota|quota exceeded\. check|credit balance|billing_error"
_NOT_LOGGED_IN = r"(?i)authentication_error|no api key"
_LIMIT_REACHED = r"(?i)rate.limit|usage.limit"


def _is_permanent(status: int | None) -> bool:
    """Whether the status blames the request, so that sending it again would not help."""
    if not status or status in (REQUEST_TIMEOUT, CONFLICT):
        return False
    return 400 <= status < 500


def api_failure(status: int | None, detail: str, message: str, resets_at: float | None = None) -> Failure:
    """Classify an error. `detail` is what the API sent, and never anything that a model wrote."""
    message = one_line(message, _MESSAGE_WIDTH)
    if re.search(_CONTEXT_FULL, detail):
        return Failure(FailureKind.SESSION, message)
    if re.search(_NO_CREDIT, detail) or status == PAYMENT_REQUIRED:
        return Failure(FailureKind.REFUSED, f"{message} (no credit left: add some, or set a fallback)")
    if status in (UNAUTHORIZED, FORBIDDEN) or re.search(_NOT_LOGGED_IN, detail):
        return Failure(FailureKind.LOGIN, message)
    if status == TOO_MANY_REQUESTS or re.search(_LIMIT_REACHED, detail):
        return Failure(FailureKind.LIMIT, message, resets_at)
    if status == NOT_FOUND:
        return Failure(FailureKind.REFUSED, f"{message} (check the model's name)")
    if _is_permanent(status):
        return Failure(FailureKind.REFUSED, message)
    return Failure(FailureKind.OUTAGE, message)
