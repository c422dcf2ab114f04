"""Charts and sparklines over local days of 23 and 25 hours."""
import datetime
import re

import pytest

from harness import cpc_command
from harness.terminal import Terminal
from scenario.local_days import AUTUMN, SPRING, ZONE, machine_from, midnights
from scenario.machine import SECOND
from scenario.reports import needs_root

pytestmark = [needs_root, pytest.mark.parametrize("first_day", [SPRING, AUTUMN], ids=["spring", "autumn"])]
LOADS = [0.2, 0.45, 1, 0.7, 1]


@pytest.fixture
def machine(first_day, monkeypatch):
    """Has a rollup for each of five days."""
    monkeypatch.setenv("TZ", ZONE)
    edges = midnights(first_day)
    with machine_from(edges[0]) as running:
        thread = running.spawn(1, uid=0)
        for start, end, load in zip(edges, edges[1:], LOADS):
            busy = round((end - start) * load) * SECOND
            running.run(thread, cpu_time=busy)
            running.run("idle", cpu_time=(end - start) * SECOND - busy)
            running.cut(end - start)
        yield running


@pytest.mark.parametrize("client_zone", [ZONE, "UTC"])
def test_the_chart_has_a_bar_for_each_of_the_hosts_days(machine, first_day, client_zone, monkeypatch):
    monkeypatch.setenv("TZ", client_zone)
    page = machine.run_cpc("report", "--unit", "cpu-time", format="html").stdout
    bars = re.findall(r'<rect [^>]*width="(.*?)" height="(.*?)"><title> ?(.*?),', page)
    widths, heights, dates = zip(*bars)
    days = [f"{first_day + datetime.timedelta(days=day):%-d %b %Y}" for day in range(5)]
    assert list(dates) == re.findall(r'<text class="x".*?> ?(.*?)<', page) == days
    assert [float(height) / float(heights[-1]) for height in heights] == pytest.approx(LOADS, abs=0.001)
    hours = [round(24 * float(width) / float(widths[0])) for width in widths]
    assert hours == [24, 24, 23 if first_day == SPRING else 25, 24, 24]


def test_a_sparkline_of_history_begins_at_midnight(machine, first_day):
    table = machine.run_cpc("history", "--by", "user", "--step", "1d").stdout
    assert f"CPU time from {first_day} 00:00:00, 1d00h a mark" in table and " ▂▄█▆█ " in table


def test_a_replay_has_a_frame_and_a_mark_for_each_day(machine, first_day, scratch):
    edges = midnights(first_day)
    words = ["top", "--at", f"@{edges[0]}", "--view", "users"]
    frames = machine.cpc_lines(*words, "--count", 9)
    assert [frame["period"]["end_ns"] // SECOND for frame in frames] == edges[1:]
    with Terminal(scratch) as terminal:
        terminal.start(cpc_command(*words, socket=machine.socket))
        for marks in ["█ peak 20.0%", "▄█ peak 45.0%", "▂▄█ peak 100.0%", "▂▄█▆ peak", "▂▄█▆█ peak"]:
            terminal.wait_for(" " + marks)
            terminal.press("Right")
