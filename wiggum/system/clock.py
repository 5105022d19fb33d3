"""Durations and times of day, as people type and read them."""

from __future__ import annotations

import re
import time

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
_TEN_YEARS = 10 * 366 * DAY
_UNIT_SECONDS = {"": 1, "s": 1, "m": MINUTE, "h": HOUR, "d": DAY}

_DURATION = r"(?P<number>[0-9]{1,9}(?:\.[0-9]+)?) ?(?P<unit>[smhd]?)"
_DELAY = r"\+[0-9]{1,6}[mhd]"
_EPOCH_SECOND = r"@[0-9]{1,12}"
_TIME_OF_DAY = r"(?P<hour>[01]?[0-9]|2[0-3]):(?P<minute>[0-5][0-9])"

# These are the values of `tm_isdst` that `time.mktime` takes.
_WINTER_TIME = 0
_SUMMER_TIME = 1
_EITHER_TIME = -1


def parse_duration(text: str) -> float:
    match = re.fullmatch(_DURATION, text.lower())
    if not match:
        raise ValueError("a time such as 90s, 30m or 2h, or 0 for none")
    return float(match["number"]) * _UNIT_SECONDS[match["unit"]]


def parse_when(text: str, now: float) -> float:
    """The epoch second that `--at` means. Clock times follow the zone's daylight-saving rules."""
    when = _parse_time(text, now)
    if when < now:
        raise ValueError("that time is in the past")
    if when > now + _TEN_YEARS:
        raise ValueError("that is over ten years away")
    return when


def _parse_time(text: str, now: float) -> float:
    if re.fullmatch(_DELAY, text):
        return now + parse_duration(text[1:])
    if re.fullmatch(_EPOCH_SECOND, text):
        return float(text[1:])
    if match := re.fullmatch(_TIME_OF_DAY, text):
        return _next_time_of_day(int(match["hour"]), int(match["minute"]), now)
    try:
        return time.mktime(time.strptime(text.replace("T", " "), "%Y-%m-%d %H:%M"))
    except (ValueError, OverflowError):
        raise ValueError("expected +<N>m|h|d, HH:MM, 'YYYY-MM-DD HH:MM' or @<epoch>; e.g. +90m, 01:07") from None


def _times_on_day(year: int, month: int, day: int, hour: int, minute: int) -> list[float]:
    """When the local clock reads so on that day: twice if it goes back, and an hour later if it skips that time."""
    guesses = [time.mktime((year, month, day, hour, minute, 0, 0, 0, dst)) for dst in (_WINTER_TIME, _SUMMER_TIME)]
    exact = []
    for guess in guesses:
        local = time.localtime(guess)
        if local.tm_hour == hour and local.tm_min == minute:
            exact.append(guess)
    return exact or [max(guesses)]


def _next_time_of_day(hour: int, minute: int, now: float) -> float:
    year, month, day = time.localtime(now)[:3]
    today = _times_on_day(year, month, day, hour, minute)
    tomorrow = _times_on_day(year, month, day + 1, hour, minute)
    return min(when for when in today + tomorrow if when > now)


def span(seconds: float) -> str:
    """A duration in its two largest units: 12s, 1m 4s, 3h 7m or 3d 2h."""
    rest = max(0, int(seconds))
    days, rest = divmod(rest, DAY)
    hours, rest = divmod(rest, HOUR)
    minutes, rest = divmod(rest, MINUTE)
    if days:
        return f"{days}d {hours}h"
    if hours:
        return f"{hours}h {minutes}m"
    if minutes:
        return f"{minutes}m {rest}s"
    return f"{rest}s"


def stamp(when: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(when))


def iso(when: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(when))


def _date_in(days: int) -> str:
    year, month, day = time.localtime()[:3]
    noon = time.mktime((year, month, day + days, 12, 0, 0, 0, 0, _EITHER_TIME))
    date, _ = stamp(noon).split()
    return date


def moment(when: float) -> str:
    """Such as "01:07:00 today", "01:07:00 tomorrow" or "01:07:00 on 2027-01-31"."""
    date, time_of_day = stamp(when).split()
    if date == _date_in(days=0):
        return f"{time_of_day} today"
    if date == _date_in(days=1):
        return f"{time_of_day} tomorrow"
    return f"{time_of_day} on {date}"


def deadline(when: float) -> str:
    """Such as "04:00", with the date before it if it is over a day away."""
    to_the_minute = stamp(when)[: len("YYYY-MM-DD HH:MM")]
    if when - time.time() < DAY:
        return to_the_minute[len("YYYY-MM-DD ") :]
    return to_the_minute
