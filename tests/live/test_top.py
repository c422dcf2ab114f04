"""cpc top in a real terminal, against the real daemon."""
import os
import re
import signal
import time
from pathlib import Path

import pytest

from harness import Program, as_user, cpc_command, run_program
from harness.checks import only
from harness.terminal import Terminal

USER = 4401


@pytest.fixture
def terminal(scratch):
    with Terminal(scratch) as running:
        yield running


def start_top(terminal, daemon, *flags, env=(), wrapper=()):
    terminal.start(["env", *env, *cpc_command("top", *flags, socket=daemon.socket, wrapper=wrapper)])
    return terminal.wait_for("q quit")


def rows(screen):
    """The table's rows, by heading. The last heading takes the rest of the line."""
    lines = screen.splitlines()
    start = next((number for number, line in enumerate(lines) if line.endswith(" NAME")), None)
    if start is None:
        return []
    headings = lines[start].split()
    cells = [line.split(None, len(headings) - 1) for line in lines[start + 1:-2]]
    return [dict(zip(headings, row)) for row in cells
            if len(row) == len(headings) and re.match(r"[\d-]|exited", row[0])]


def number(text):
    return float(text.rstrip("kMG")) * {"k": 1e3, "M": 1e6, "G": 1e9}.get(text[-1], 1)


def seconds(screen):
    value, unit = re.search(r"over ([\d.]+)(m?s)", screen).groups()
    return float(value) / (1000 if unit == "ms" else 1)


def top_pid(terminal):
    shell = terminal.ask("pane_pid")
    return int(Path(f"/proc/{shell}/task/{shell}/children").read_text())


def assert_restored(terminal):
    terminal.wait_for("status=")
    assert (terminal.ask("alternate_on"), terminal.ask("cursor_flag")) == ("0", "1")
    terminal.start(["stty", "-a"])
    settings = terminal.wait_for("icanon").split()
    assert "icanon" in settings and "echo" in settings


def test_the_busiest_thread_is_first_with_its_rate(terminal, daemon):
    with Program("measured", "endless", "cpu-time") as busy:
        tid = busy.read()["tid"]
        busy.resume()
        busy.read()
        start_top(terminal, daemon)
        stamp = terminal.wait_for(" over ").splitlines()[0]
        # Its own perf event, over about the time of the next frame.
        busy.resume()
        before, started = busy.read()["counts"]["cpu-time"], time.monotonic()
        screen = terminal.wait_for(lambda screen: screen.splitlines()[0] != stamp)
        busy.resume()
        percent = (busy.read()["counts"]["cpu-time"] - before) / (time.monotonic() - started) / 1e7
        mine = only(rows(screen), TID=str(tid))
        assert float(mine["%CPU"]) == pytest.approx(percent, abs=8)
        # Another program may have a core to itself as well.
        screen = terminal.wait_for(lambda screen: rows(screen) and rows(screen)[0]["TID"] == str(tid))
    assert re.search(r"^measured +.*█ peak \d+", screen, re.MULTILINE)
    assert re.search(r"\[\|+ *\d+%\]", screen) and "counting: page-faults" in screen and "% CPU" in screen


def test_a_storm_of_short_processes_is_one_row_with_their_total(terminal, daemon):
    start_top(terminal, daemon, "--interval", "2s", "--view", "processes", "--filter", USER)
    terminal.wait_for(" over ")
    with Program("churn", "forks", 300, 1000, 100, wrapper=as_user(USER)) as storm:
        frames = {}

        def tally(screen):
            if gone := [row for row in rows(screen) if row["PID"] == "exited"]:
                (row,) = gone
                count = int(re.fullmatch(r"churn x(\d+)", row["NAME"])[1])
                frames[screen.splitlines()[0].split(" over ")[0]] = (
                    count, number(row["PAGE-FAULTS/s"]) * seconds(screen))
            return sum(count for count, _ in frames.values()) >= 301

        terminal.wait_for(tally)
        report = storm.read()
    assert sum(count for count, _ in frames.values()) == 301
    (process,) = daemon.rows("processes", "--exited", "--pid", report["pid"])
    # The parent is in the row only for the frame in which it ends, and the screen has three digits.
    most = report["child_faults"] + process["counts"]["page-faults"]
    assert 0.98 * report["child_faults"] <= sum(faults for _, faults in frames.values()) <= 1.02 * most


def test_replay_shows_a_program_that_has_ended(terminal, start_daemon):
    daemon = start_daemon("--events=page-faults")
    daemon.wait_for_rollup()
    moment = time.time()
    run_program("churn", "forks", 2, 300_000, 1, wrapper=as_user(USER + 1))
    daemon.wait_for_rollup()
    start_top(terminal, daemon, "--at", f"@{moment - 60:.3f}", "--view", "commands", "--filter", "churn")
    first = terminal.wait_for("REPLAY")
    assert rows(first) == []
    terminal.press("Left")
    terminal.wait_for("History ends here")
    terminal.wait_for(lambda screen: rows(screen) or terminal.press("Right") or time.sleep(0.3))
    terminal.press("[")
    terminal.wait_for(lambda screen: screen.splitlines()[0] == first.splitlines()[0])

    frames = daemon.cpc_lines("top", "--at", f"@{moment - 60:.3f}", "--view", "users", "--count", 1000)
    replayed = sum(row["counts"]["cpu-time"] for frame in frames for row in frame["rows"]
                   if row["uid"] == USER + 1)
    assert replayed == daemon.rows("history", "--by", "user", "--uid", USER + 1)[0]["counts"]["cpu-time"] > 0


def test_keys_change_the_view_order_filter_and_interval(terminal, daemon):
    with Program("sleepers", 60, wrapper=as_user(USER + 2)) as sleepers:
        sleepers.read()
        start_top(terminal, daemon, "--interval", "200ms")
        terminal.press("i", "/", str(USER + 2), "Enter", "N")
        screen = terminal.wait_for(lambda screen: len(rows(screen)) > 15 and "filter:" in screen)
        tids = sorted(row["tid"] for row in daemon.rows("threads", "--pid", sleepers.pid))
        assert [int(row["TID"]) for row in rows(screen)] == tids[:len(rows(screen))]
        terminal.press("End")
        terminal.wait_for(lambda screen: rows(screen)[-1]["TID"] == str(tids[-1]))
        terminal.press("Home", "I")
        terminal.wait_for(lambda screen: rows(screen)[0]["TID"] == str(tids[-1]))
        terminal.press("H")
        terminal.wait_for(lambda screen: [row.get("PID") for row in rows(screen)] == [str(sleepers.pid)])
        terminal.press("+")
        terminal.wait_for("├─ sleepers")
        terminal.press("-", "r")
        screen = terminal.wait_for(lambda screen: "totals of" in screen and len(rows(screen)) == 1)
        (process,) = daemon.rows("processes", "--pid", sleepers.pid)
        assert rows(screen)[0]["PAGE-FAULTS"] == str(process["counts"]["page-faults"])
    terminal.press("r", "Escape")
    terminal.wait_for(lambda screen: "filter:" not in screen)
    for key, name in [("3", "cpcd"), ("4", "root"), ("5", "/"), ("6", "CPU 0")]:
        terminal.press(key)
        terminal.wait_for(lambda screen: name in [row["NAME"] for row in rows(screen)])
    terminal.press("d", "never", "Enter")
    terminal.wait_for("not a duration")
    terminal.press("d", "0.7", "Enter")
    terminal.wait_for(lambda screen: re.search(r"over (6[5-9]|7[0-5])\dms", screen))
    terminal.press("Z")
    frozen = terminal.wait_for("FROZEN")
    daemon.wait_for_rollup(daemon.rollups() + 4)
    assert terminal.screen() == frozen
    terminal.press("?")
    terminal.wait_for("Press any key")
    terminal.press("x", "q")
    terminal.wait_for("status=0")


@pytest.mark.parametrize("env", [["TERM=vt100"], ["NO_COLOR=1"]])
def test_small_monochrome_terminals_and_hostile_names(terminal, daemon, env):
    names = {"\x1b[2J\x1b]0;x\a".encode(): r"\x1b[2J\x1b]0;x\x07", "日本語の名".encode(): "日本語の名",
             b"a\xc3\n": r"a\xc3\x0a"}
    terminal.resize(80, 24)
    start_top(terminal, daemon, "--interval", "200ms", "--filter", USER + 3, env=env)
    terminal.press("i")
    for name, shown in names.items():
        with Program("steps", b"name=" + name, "nap", "pause", wrapper=as_user(USER + 3)) as named:
            pid = str(named.read()["pid"])
            terminal.wait_for(lambda screen: (pid, shown) in [(row["TID"], row["NAME"])
                                                              for row in rows(screen)])
    assert not re.search(r"\x1b\[[\d;]*[34][0-7]m", terminal.screen(escapes=True))
    for width, height in [(20, 5), (3, 1), (200, 50)]:
        terminal.resize(width, height)
        time.sleep(0.3)
    terminal.wait_for(lambda screen: "q quit" in screen.splitlines()[49])


def test_it_waits_for_a_daemon_that_restarts_and_explains_missing_events(terminal, start_daemon):
    daemon = start_daemon("--events=page-faults")
    start_top(terminal, daemon, "--interval", "200ms", wrapper=as_user(USER))
    assert {row["USER"] for row in rows(terminal.wait_for(rows))} == {str(USER)}
    daemon.kill()
    assert rows(terminal.wait_for("Waiting for the daemon")) == []
    daemon.start()
    terminal.wait_for(lambda screen: rows(screen) and "PAGE-FAULTS/s" in screen)
    daemon.run_cpc("pause")
    terminal.wait_for(lambda screen: "page-faults: paused" in screen and "PAGE-FAULTS/s" not in screen)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, "q"])
def test_the_terminal_is_restored(terminal, daemon, ending):
    start_top(terminal, daemon)
    assert terminal.ask("alternate_on") == "1"
    terminal.press("q") if ending == "q" else os.kill(top_pid(terminal), ending)
    assert_restored(terminal)


def test_without_a_terminal_it_prints_plain_frames(daemon):
    done = daemon.run_cpc("top", "--interval", "100ms", "--count", 2, "--limit", 3)
    assert done.returncode == 0 and "\x1b" not in done.stdout
    assert done.stdout.count("cpc top ") == done.stdout.count(" NAME\n") == 2
    assert daemon.run_cpc("top", "--interval", "1ms").returncode == 2
