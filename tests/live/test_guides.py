"""The guides to first steps, to a slow service and to measuring a change, on this kernel."""
import contextlib
import os
import re
import shlex
import subprocess
import time

from harness import cpc_command
from harness.causes import parts_of_wait
from harness.checks import only
from harness.guide import USER, Guide, row_of
from harness.terminal import Terminal
from live.test_why import Contenders, on_cpu

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}


def seconds_in(cell):
    number, unit = re.fullmatch(r"([\d.]+)(\w+)", cell).groups()
    return float(number) * SECONDS[unit]


def test_first_steps_count_each_short_process(start_daemon, scratch):
    daemon = start_daemon(interval="200ms")
    with Guide("first-steps", daemon) as guide:
        guide.leave_out_installation()
        for command in "/opt/cpc/bin/cpcd", "install --undo":
            guide.leave_out(command, "the package tier runs it")
        guide.leave_out("usermod -aG cpc", "it would change this machine's users")
        guide.run("cpc doctor", says=r"^daemon +ok ")

        # The shell, seq and 500 of true.
        guide.run("cpc run", says="The busiest 3 of 502 rows")
        daemon.wait_for_rollup()
        # Other work on this machine may outrank them.
        guide.swaps["--limit 4"] = "--limit 1000"
        assert seconds_in(row_of(guide.run("history --by command"), "true")["CPU-TIME"]) > 500 * 20e-6
        assert only(daemon.rows("history", "--by=user", "--name=true"), uid=USER)["counts"][
            "context-switches"] >= 500
        assert not re.search(r"(?m)^root ", guide.run("history --by user", says=f"^{USER} "))

        top = guide.take("cpc top")
        with Terminal(scratch) as terminal:
            terminal.start(cpc_command(*shlex.split(top.line)[2:], socket=daemon.socket))
            guide.check(top, terminal.wait_for("%WAIT"), says="1 threads 2 processes 3 commands")
            terminal.press("q")
            terminal.wait_for("status=0")


def test_the_backup_is_found_behind_the_slow_service(start_daemon, new_cgroup):
    daemon = start_daemon(interval="200ms")
    _, parent = new_cgroup()
    (api, path), (backup, _) = (new_cgroup(f"{parent[1:]}/{unit}.service") for unit in ("api", "backup"))
    swaps = {"/system.slice/api.service": path, "--duration 10s": "--duration 500ms",
             "--step 10s": "--step 1s", "--since 03:00 --until 03:10": "--since 10m --until now",
             # Other work on this machine may outrank these two units.
             "--limit 1": "--limit 1000", "--limit 2": "--limit 1000"}
    with Guide("slow-service", daemon, swaps=swaps) as guide, Contenders() as service:
        guide.leave_out_installation()
        for name, mode in ("api", "spin"), ("timer", "tick"):
            service.add(name, mode, on_cpu(0, nice=0), 60_000)
            (api / "cgroup.procs").write_text(str(service.pids[name]))

        with contextlib.ExitStack() as stack:
            gzip = stack.enter_context(subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", *map(str, on_cpu(0, nice=0)), "gzip"],
                stdin=stack.enter_context(open("/dev/zero")), stdout=subprocess.DEVNULL))
            stack.callback(gzip.kill)
            (backup / "cgroup.procs").write_text(str(gzip.pid))
            service.start()
            time.sleep(1.5)
            blame = r"^api.service was ready to run for (?s:.*)^neighbour .* gzip in backup.service$"
            guide.run("why --where unit=api.service", says=blame)
            guide.run("why --limit", says=r"^WAITER +WAIT (?s:.*)^api in api.service ")
            guide.run("cpc history", says=r"^FROM .* WAIT\b(?s:.*)^\S+ \S+  api.service ")

            def behind_gzip(*period):
                """For each second of the service's CPU time."""
                answer = daemon.cpc("why", "--where", "unit=api.service", *period)
                return parts_of_wait(answer)["gzip"] / answer["cpu_ns"]

            # At equal weights, gzip runs for as long as the service does.
            before = behind_gzip()
            assert before > 0.5
            guide.leave_out("systemctl set-property", "no systemd runs here, so nice lowers the weight")
            os.setpriority(os.PRIO_PROCESS, gzip.pid, 19)
            daemon.wait_for_rollup()
            guide.swaps["--since 10s"] = since = f"--since=@{time.time():.3f}"
            daemon.wait_for_rollup()
            guide.run("--since 10s", says="^api.service was ready to run for ")
            assert behind_gzip(since) < before / 4

        guide.leave_out("CPUQuota", "no systemd runs here")
        guide.run("--since 03:00", says=blame)
        guide.run("cpc profile", says=r" api +(run_instructions|keep_spinning)$")
        guide.run("cpc syscalls", says="clock_nanosleep")


def test_the_harder_compression_is_found_and_fails_the_gate():
    with Guide("measuring-a-change") as guide:
        guide.leave_out_installation()
        # Level 6 takes two or three times the work of level 1.
        more = r"^B has more \S+ than A: \+\d\d+(\.\d)?%"
        guide.run("cpc compare", says=more)
        guide.run("--fail-above", status=3, says=r"^B fails the gate of 5%\.")
        guide.run("--save")
        guide.run("--baseline", status=3)
        assert re.search(r"(?m)^\| *wall-time .* more", (guide.directory / "report.md").read_text())
        # Debian's kernels forbid it to others.
        guide.run("cpc profile", root=True)
        assert "gzip" in (guide.directory / "gzip.html").read_text()
