"""Dates as people type them, and as people read them."""

import functools
import re
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

from dateutil import parser, tz
from dateutil.relativedelta import relativedelta

from autograder.model.errors import Refusal
from autograder.model.files import Files

EXAMPLE = f"{datetime.now():%Y}-02-01 17:00"
CLOCK = re.compile(
    r"(?i)(\d\d?[:h]\d\d(:[\d.,]+)?(\s*[ap]\.?m\.?)?|\d\d?\s*[ap]\.?m\.?|T\d+)(\s*[+-][\d:]+)?"
)
MONTH, DAY = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*", r"\d\d?(st|nd|rd|th)?( of)?"
MONTH_AND_DAY = rf"({MONTH}\W*{DAY}|\b{DAY}\W*{MONTH})"
NO_YEAR = re.compile(rf"(?i)\D*{MONTH_AND_DAY}\D*")
MONTH_NAMED = re.compile(rf"(?i){MONTH_AND_DAY}(\W+|(?<=[a-z]))\d\d")
YEAR_FIRST = re.compile(rf"(?i)^\D*\d{{4}}(\d{{4}}|\W+(\d\d?|{MONTH})\W+\d)")
YEAR_LAST = re.compile(r"\d\d?\W+\d\d?\W+\d\d")
ZONE_NAME = re.compile(r"\b[A-Za-z]+(/[A-Za-z][A-Za-z_+-]*\d*)+$")


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise Refusal(f"{name!r} is not a time zone. Use a name such as Europe/Paris.") from None


def _zone_of(text: str, zone: str, name: str | None, offset: int | None) -> tzinfo | None:
    """An abbreviation such as IST has several meanings, so it must be one of the course's own zone."""
    if offset is not None:
        return tz.tzoffset(name, offset)
    if not name:
        return None
    now = datetime.now(zone_named(zone or "UTC"))
    if name not in {now.replace(month=month, day=1).tzname() for month in (1, 7)}:
        raise Refusal(f"The zone in {text!r} is ambiguous. Use a name such as Europe/Paris, or +01:00.")
    return now.tzinfo


def _parse(text: str, zone: str, near: datetime | None) -> datetime:
    """dateutil would guess at a part that is missing, and at the order of day and month. We refuse."""
    # It also reads UTC+2 as POSIX does, with the sign reversed.
    plain = re.sub(r"(?i)\b(UTC|GMT)\s*(?=[+-]\d)|\bby\b", "", text)
    day = CLOCK.sub(" ", plain)
    try:
        time = parser.parse(
            plain,
            default=datetime.combine(near or datetime.now(), datetime.min.time()),
            tzinfos=functools.partial(_zone_of, text, zone),
        )
        time.utcoffset()
    except (ValueError, OverflowError):
        raise Refusal(f"{text!r} is not a date. Write it like {EXAMPLE}.") from None
    if near and NO_YEAR.fullmatch(day.strip()):
        years = (time + relativedelta(years=step) for step in (-1, 0, 1))
        time = min(years, key=lambda each: abs(each.replace(tzinfo=None) - near))
    elif not (YEAR_FIRST.search(day) or MONTH_NAMED.search(day)):
        numbers = YEAR_LAST.search(day)
        if not numbers or (time.day <= 12 and time.day != time.month):
            raise Refusal(f"{text!r} could be more than one date. Write it like {EXAMPLE}.")
    if abs(time.year - datetime.now().year) > 100:
        raise Refusal(f"The year in {text!r} cannot be right. Write it like {EXAMPLE}.")
    return time if CLOCK.search(plain) else time.replace(hour=23, minute=59)


def read_time(text: str, zone: str, due: bool = False, near: datetime | None = None) -> datetime:
    """`zone` applies where the text names none. A date alone means 23:59.

    Canvas leaves out the year, as in "Dec 3 at 9:14am". Such a date is the one nearest to `near`.
    """
    text = " ".join(text.split())
    if named := ZONE_NAME.search(text):
        text, zone = text[: named.start()].strip(), named[0]
    time = _parse(text, zone, near)
    if due and (time.minute, time.second) == (59, 0):  # 23:59:30 meets a due date of 23:59
        time = time.replace(second=59)
    if time.tzinfo is None:
        if not zone:
            raise Refusal(
                f"{text!r} has no time zone. In nbgrader_config.py, set c.Chainrule.timezone "
                'to a name such as "Europe/Paris".'
            )
        time = time.replace(tzinfo=zone_named(zone))
    return time.astimezone(UTC).replace(tzinfo=None)


def read_stamp(submission: Files, exchange_zone: str) -> tuple[datetime | None, list[str]]:
    """The time in a submission's timestamp.txt, or why it is in doubt."""
    text = submission.get("timestamp.txt", b"").decode("utf-8-sig", errors="replace").strip()
    zone = "UTC"  # as nbgrader has it
    if short := re.search(r"\b[A-Z]{3,5}$", text):  # such as PDT, which the exchange writes for its zone
        zone = exchange_zone or short[0]
    try:
        return read_time(text, zone) if text else None, []
    except Refusal:
        return None, [
            f"timestamp.txt holds {text[:40]!r}, which is not one clear time, so lateness is unknown"
        ]


def show_time(time: datetime, zone: str) -> str:
    return f"{time.replace(tzinfo=UTC).astimezone(zone_named(zone or 'UTC')):%a %Y-%m-%d %H:%M %Z}"
