"""A machine in Los Angeles, over days on which the clocks change."""
import contextlib
import datetime
import zoneinfo

from scenario.machine import SECOND, Machine

ZONE = "America/Los_Angeles"
# The third day of each has 23 or 25 hours.
SPRING, AUTUMN = datetime.date(2026, 3, 6), datetime.date(2025, 10, 31)


def midnights(first_day, days=5):
    """In seconds since 1970: the start of each day, and the end of the last."""
    start = datetime.datetime.combine(first_day, datetime.time(), zoneinfo.ZoneInfo(ZONE))
    return [int((start + datetime.timedelta(days=day)).timestamp()) for day in range(days + 1)]


@contextlib.contextmanager
def machine_from(start_s):
    machine = Machine(cpus=1)
    machine.env["TZ"] = ZONE
    machine.time_ns = start_s * SECOND
    with machine:
        yield machine
