"""The project file's `schedule` and `notify`."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from itertools import takewhile
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import field_validator

from ..errors import InputError, suggest
from .base import Strict
from .model import check_variable

# What cronsim, which checks a schedule, and Prefect, which keeps it, read alike.
_VALUE = r"(\d+|[A-Za-z]{3})"
_TERM = rf"((\*|{_VALUE}-{_VALUE})(/\d+)?|{_VALUE}|L)"
_FIELD = re.compile(rf"{_TERM}(,{_TERM})*", re.ASCII)


def read_date(given: object) -> date | None:
    """The day that a run is to stand for, from `--date` or a date."""
    if given is None:
        return None
    with suppress(ValueError):
        if re.fullmatch(r"(19|2\d)\d\d-\d\d-\d\d", str(given), re.ASCII):
            return refuse_future(date.fromisoformat(str(given)))
    raise InputError(f'--date "{given}" is not a date. Write it as YYYY-MM-DD, as in 2026-03-01.')


def refuse_future(day: date) -> date:
    """The same day, unless it is later than tomorrow, which has already begun in some time zones."""
    today = datetime.now(UTC).date()
    if day > today + timedelta(days=1):
        raise InputError(f"--date {day} is in the future, so its run would hide newer ones. Give {today} or earlier.")
    return day


@lru_cache(4096)
def _slots_on(cron: str, timezone: str, day: date) -> tuple[datetime, ...]:
    eve = datetime.combine(day, time(), ZoneInfo(timezone)) - timedelta(seconds=1)
    slots = takewhile(lambda slot: slot.date() <= day, CronSim(cron, eve))
    return tuple(slot.astimezone(UTC) for slot in slots if slot.date() == day)


class Schedule(Strict):
    """When `serve` or a deployment runs the project. A bare string is the cron."""

    bare_key = "cron"

    cron: str
    timezone: str = "UTC"

    @field_validator("cron")
    @classmethod
    def _check_cron(cls, cron: str) -> str:
        how = 'Give minute, hour, day of month, month and day of week, as in "0 2 * * *" for 02:00 every day'
        fields = cron.split()
        if len(fields) != 5:
            raise ValueError(f'"{cron}" does not have five fields. {how}')
        bad = [field for field in fields if not _FIELD.fullmatch(field)]
        if bad:
            raise ValueError(f'"{bad[0]}" is not a number, name, range, list or step. {how}')
        try:
            CronSim(cron, datetime.now(UTC))
        except CronSimError as error:
            raise ValueError(f'"{cron}" has a {str(error).lower()}. {how}') from None
        return " ".join(fields)

    @field_validator("timezone")
    @classmethod
    def _check_timezone(cls, name: str) -> str:
        known = available_timezones() - {"localtime", "Factory"}
        if name not in known:
            hint = suggest(name, known)
            hint = hint if hint.startswith("Did") else "Give a name such as Asia/Tokyo or UTC"
            raise ValueError(f'there is no time zone "{name}". {hint}')
        return name

    def now(self) -> datetime:
        return datetime.now(ZoneInfo(self.timezone))

    def last_slot(self) -> datetime:
        # cronsim looks strictly before the moment that it is given, and a slot is due from its first instant.
        return next(CronSim(self.cron, self.now() + timedelta(microseconds=1), reverse=True))

    def day_of(self, moment: datetime) -> date:
        return moment.astimezone(ZoneInfo(self.timezone)).date()

    def slots_on(self, day: date) -> tuple[datetime, ...]:
        """The times at which it is due on that day, in UTC."""
        return _slots_on(self.cron, self.timezone, day)

    def slot_on(self, day: date, moment: datetime) -> datetime | None:
        """That day's last slot that is due at `moment`, or else its first. None if it has none."""
        slots = self.slots_on(day)
        return max((slot for slot in slots if slot <= moment), default=next(iter(slots), None))

    def describe(self) -> str:
        return f'"{self.cron}" in {self.timezone}, next on {next(CronSim(self.cron, self.now())):%Y-%m-%d at %H:%M}'


class Notify(Strict):
    """Where each run's outcome is posted."""

    webhook_env: str

    @field_validator("webhook_env")
    @classmethod
    def _check_variable(cls, name: str) -> str:
        try:
            return check_variable(name)
        except ValueError:
            raise ValueError(
                "give the name of the environment variable that holds the address, never the address itself"
            ) from None
