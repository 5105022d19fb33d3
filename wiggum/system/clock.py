"""Durations and times of day, as people type and read them."""

from __future__ import annotations

import re
import time

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_TEN_YEARS = 10 * 366 * 86400


def parse_duration(text: str) -> float:
    match = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([smhd]?)", text.lower())
    if not match:
        raise ValueError("a time such as 90s, 30m or 2h, or 0 for none")
    return float(match[1]) * _UNITS[match[2]]


def parse_when(text: str, now: float) -> float:
    """The epoch second that `--at` means. Clock times follow the zone's daylight-saving rules."""
    expected = "+<N>m|h|d, HH:MM, 'YYYY-MM-DD HH:MM' or @<epoch>; e.g. +90m, 01:07"
    if re.fullmatch(r"\+[0-9]{1,6}[mhd]", text):
        when = now + parse_duration(text[1:])
    elif re.fullmatch(r"@[0-9]{1,12}", text):
        when = float(text[1:])
    elif match := re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])", text):
        when = next_time_of_day(int(match[1]), int(match[2]), now)
    else:
        try:
            when = time.mktime(time.strptime(text.replace("T", " "), "%Y-%m-%d %H:%M"))
        except (ValueError, OverflowError):
            raise ValueError(f"expected {expected}") from None
    if not now <= when <= now + _TEN_YEARS:
        raise ValueError("that time is in the past" if when < now else "that is over ten years away")
    return when


def next_time_of_day(hour: int, minute: int, now: float) -> float:
    """When the local clock next reads so. A time that the clock skips comes an hour later."""
    year, month, day = time.localtime(now)[:3]
    moments = []
    for date in (day, day + 1):
        guesses = {time.mktime((year, month, date, hour, minute, 0, 0, 0, summer)) for summer in (0, 1)}
        moments += [guess for guess in guesses if time.localtime(guess)[3:5] == (hour, minute)] or [max(guesses)]
    return min(moment for moment in moments if moment > now)


def span(seconds: float) -> str:
    """The two largest units: 12s, 1m 4s, 3h 7m, 3d 2h."""
    whole = max(0, int(seconds))
    for size, unit, part, subunit in ((86400, "d", 3600, "h"), (3600, "h", 60, "m"), (60, "m", 1, "s")):
        if whole >= size:
            return f"{whole // size}{unit} {whole % size // part}{subunit}"
    return f"{whole}s"


def stamp(when: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(when))


def iso(when: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(when))


def moment(when: float) -> str:
    """01:07:00 today, 01:07:00 tomorrow, or 01:07:00 on 2027-01-31."""
    date, clock = stamp(when).split()
    year, month, day = time.localtime()[:3]
    for word, offset in (("today", 0), ("tomorrow", 1)):
        if stamp(time.mktime((year, month, day + offset, 12, 0, 0, 0, 0, -1))).startswith(date):
            return f"{clock} {word}"
    return f"{clock} on {date}"


def deadline(when: float) -> str:
    """04:00, with the date if it is over a day away."""
    return stamp(when)[11:16] if when - time.time() < 86400 else stamp(when)[:16]
