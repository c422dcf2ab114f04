"""The `cpc` command against a stand-in for the daemon, which can say what this machine never would."""
import contextlib
import csv
import io
import json
import os
import signal
import socket
import subprocess
import threading

import pytest

from harness import TIMEOUT, cpc, cpc_command, cpc_lines, run_cpc

EVENTS = ["cpu-time", "context-switches", "migrations", "cycles", "instructions", "cache-misses"]


THREAD_COLUMNS = {"tid": "number", "pid": "number", "uid": "uid", "name": "text", "cpu": "number",
                  "exited": "flag", "cgroup": "text"}


def answer(rows, keys=("thread",), columns=THREAD_COLUMNS, **more):
    events = [{"name": name, "state": "counting", "coverage": 1, "unit": "occurrences"} for name in EVENTS]
    events[0].update(unit="nanoseconds")
    events[-1].update(state="unavailable", coverage=0, reason="no such counter")
    return {"answer": {"period": {"start_ns": 10**18, "end_ns": 10**18 + 2 * 10**9}, "elapsed_ns": 2 * 10**9,
                       "events": events, "notes": [], "rows": rows, "total_rows": len(rows), "keys": keys,
                       "columns": [{"name": name, "type": kind} for name, kind in columns.items()], **more}}


def thread(tid, time=1000, cycles=0, instructions=0, **more):
    return {"tid": tid, "pid": tid, "uid": 0, "name": f"t{tid}", "exited": True,
            "counts": [time, 1, 0, cycles, instructions, None], **more}


@pytest.fixture
def serve(scratch):
    """serve(REPLIES, ...) answers each call with the next list of replies. serve.calls has the calls."""
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(scratch / "socket"))
        listener.listen()

        def converse(script):
            with listener.accept()[0] as peer, contextlib.suppress(ConnectionError):
                for replies in script:
                    if not (call := peer.recv(65536)):
                        return
                    start.calls.append(json.loads(call[:-1]))
                    for number, reply in enumerate(replies, 1):
                        message = {"parameters": reply, "continues": number < len(replies)}
                        peer.sendall(json.dumps(message).encode() + b"\0")

        def start(*script):
            threading.Thread(target=converse, args=[script], daemon=True).start()
            return scratch / "socket"

        start.calls = []
        yield start


def test_json_is_exact_and_has_every_key(serve):
    rows = [thread(2, 2**100 + 1, scaled=["cycles"]), thread(1), {"counts": [5, 0, 0, 0, 0, None]}]
    printed = cpc("threads", socket=serve([answer(rows, unattributed=[7, 0, 0, 0, 0, None])]))
    assert [row["tid"] for row in printed["rows"]] == [2, 1, None]
    assert printed["rows"][0]["counts"] == dict(zip(EVENTS, [2**100 + 1, 1, 0, 0, 0, None]))
    assert [row["scaled"] for row in printed["rows"]] == [["cycles"], [], []]
    assert set(printed["rows"][2]) >= {"tid", "pid", "name", "uid", "cgroup", "cpu", "exited"}
    assert printed["unattributed"]["cpu-time"] == 7
    assert printed["events"][0] == {"name": "cpu-time", "state": "counting", "reason": None, "coverage": 1,
                                    "unit": "nanoseconds", "estimated": False}


def test_a_table_has_rates_and_marks_and_explains_what_it_lacks(serve):
    rows = [thread(2, 10**9, 2 * 10**9, 3 * 10**9, scaled=["cycles"], partial=["instructions"]),
            {"other": True, "omitted": 1, "counts": [1000, 1, 0, 0, 0, None]}]
    done = run_cpc("threads", "--interval=2s", "--count=1", "--limit=1", socket=serve([answer(rows)]))
    _, heading, row, rest, *footer = done.stdout.splitlines()
    assert "(other)" in rest and "1.00us" in rest
    shown = dict(zip(heading.split(), row.split()))
    assert [shown[name] for name in ["TID", "USER", "%CPU", "CPU-TIME", "CYCLES", "INSTRUCTIONS", "IPC"]] == [
        "2", "root", "50.0", "1.00s", "~2.00G", "3.00G*", "~1.50*"]
    assert "CACHE-MISSES" not in shown
    assert "cache-misses: unavailable: no such counter." in footer
    assert "The busiest 1 of 2 rows." in footer


def test_wide_characters_line_up(serve):
    done = run_cpc("threads", socket=serve([answer([thread(1, name="日本語"), thread(2, name="abcdef")])]))
    wide, narrow = done.stdout.splitlines()[2:4]
    assert wide.replace("日本語", "abcdef").replace("1", "2") == narrow.replace("1", "2")


def test_csv_is_exact_and_inert_with_one_header(serve):
    rows = [thread(1, 2**70, name='=a,"b"\n\x1b', partial=["cycles", "instructions"])]
    done = run_cpc("threads", "--interval=2s", "--count=2", socket=serve([answer(rows)] * 2), format="csv",
                   text=False)
    first, second = csv.DictReader(io.StringIO(done.stdout.decode(), newline=""))
    assert first == second and done.stdout.endswith(b"\r\n")
    assert (first["name"], bytes.fromhex(first["name_hex"])) == ('\'=a,"b"\n\\x1b', b'=a,"b"\n\x1b')
    assert (first["cpu-time"], first["cache-misses"], first["cycles"]) == (str(2**70), "", "0")
    assert (first["partial"], first["period.start_ns"]) == ("cycles instructions", str(10**18))
    assert done.stderr.count(b"no such counter") == 1


def test_200000_rows_in_pieces(serve):
    pieces = [answer([thread(tid, tid) for tid in range(first, first + 1000)], unfinished=True)
              for first in range(0, 200_000, 1000)]
    done = run_cpc("threads", socket=serve([*pieces, answer([])]), format="csv")
    assert [int(line.partition(",")[0]) for line in done.stdout.splitlines()[1:]] == [*range(200_000)]


def test_history_sends_its_filters_and_its_limit(serve):
    cpc("history", "--by=user, cgroup", "--since=2026-12-01T08:00:00Z", "--step=1h", "--uid=root",
        "--name", b"\xff", "--limit=1", "--depth=2", "--where", "command = ?*", "--where=user=root",
        socket=serve([answer([])]))
    (call,) = serve.calls
    where = call["parameters"]["filter"].pop("where")
    assert [(entry["key"], entry["patterns"]) for entry in where] == [("command", ["?*"]), ("user", ["0"])]
    assert call == {"method": "io.cpc.Counters.GetHistory", "more": True, "parameters": {
        "by": "user,cgroup", "since_ns": 1796112000 * 10**9, "step_ns": 3600 * 10**9, "limit": 1, "depth": 2,
        "filter": {"uid": 0, "name": "\ufffd", "name_hex": "ff"}}}


@pytest.mark.parametrize("words", [
    ["--by", "Users,CGROUPS"], ["--by", "user,", "cgroup"], ["--by", "user cgroup"],
    ["--by", "uid", "--by=cgroup"]])
def test_keys_are_read_as_people_type_them(serve, words):
    cpc("history", *words, "--since=2026-11", "--until=2026/12/01", env={"TZ": "UTC"},
        socket=serve([answer([])]))
    assert serve.calls[0]["parameters"].items() >= {
        "by": "user,cgroup", "since_ns": 1793491200 * 10**9, "until_ns": 1796083200 * 10**9}.items()


def test_a_key_may_be_spelled_like_a_command(serve):
    cpc("history", "--by", "user,", "processes", socket=serve([answer([])]))
    assert serve.calls[0]["parameters"]["by"] == "user,process"


@pytest.mark.parametrize("words, start", [
    (["threads", "--json"], "{"), (["--json", "Threads"], "{"), (["threads", "--format=JSON"], "{"),
    (["threads", "--csv"], "tid,")])
def test_a_format_is_read_as_people_type_it(serve, words, start):
    assert run_cpc(*words, socket=serve([answer([thread(4)])])).stdout.startswith(start)


@pytest.mark.parametrize("command", [[], ["history"], ["run"]])
def test_help_is_also_a_command(command):
    done = run_cpc("help", *command)
    assert (done.returncode, done.stdout) == (0, run_cpc(*command, "--help").stdout)


def test_columns_and_units_come_from_the_answer(serve):
    reply = answer([{"planet": "mars", "counts": [1, 0, 0, 2 * 10**9, 0, None]}], ["planet"],
                   {"planet": "text"})
    reply["answer"]["events"][3].update(name="nap-time", unit="nanoseconds")
    _, heading, row, *_ = run_cpc("history", socket=serve([reply])).stdout.splitlines()
    shown = dict(zip(heading.split(), row.split()))
    assert (shown["PLANET"], shown["NAP-TIME"]) == ("mars", "2.00s")


def test_a_daemon_of_the_last_release_is_named_as_the_cause(serve):
    done = run_cpc("threads", socket=serve([answer([], keys=None)]))
    assert (done.returncode, done.stdout) == (1, "") and "Restart cpcd" in done.stderr


def test_status_has_books_by_event_and_passes_on_new_fields(serve):
    book = {"cores": 2**65, "threads": 2**64, "idle": 2**64, "unattributed": 0}
    status = {"events": answer([])["answer"]["events"], "fresh": [1.5, "x"],
              "books": [{"event": "cycles", **book}, {"event": "cpu-time", **book, "unattributed": 1}]}
    printed = cpc("status", socket=serve([{"status": status}]))
    assert printed["books"]["cycles"] == book and printed["books"]["cache-misses"] == dict.fromkeys(book)
    assert (printed["fresh"], printed["live_threads"]) == ([1.5, "x"], None)
    assert [row["balanced"] for row in printed["rows"]] == [False, None, None, True, None, None]


def test_options_may_stand_before_the_command(serve):
    done = run_cpc("--format", "json", "--socket", serve([answer([thread(4)])]), "threads")
    assert json.loads(done.stdout)["rows"][0]["tid"] == 4


def test_the_socket_may_come_from_the_environment(serve):
    assert cpc_lines("cores", env={"CPC_SOCKET": serve([answer([])])})[0]["rows"] == []


def test_a_daemon_that_never_answers(serve, scratch):
    done = run_cpc("status", "--timeout=50ms", socket=scratch / "socket")
    assert (done.returncode, done.stdout) == (1, "") and "50 ms late" in done.stderr


def test_a_full_disk_is_a_failure(serve):
    with open("/dev/full", "w") as full:
        done = subprocess.run(cpc_command("threads", socket=serve([answer([])])), stdout=full,
                              stderr=subprocess.PIPE, timeout=TIMEOUT)
    assert done.returncode == 1 and b"ENOSPC" in done.stderr


@pytest.mark.parametrize("words, named", [
    ([], "no command"), (["thread"], '"threads"'), (["threads", "extra"], "extra"), (["run"], "no command"),
    (["threads", "--count=2"], "--interval"), (["threads", "--pid=1x"], "1x"),
    (["cores", "--pid=1"], "--pid"),
    (["cores", "--interval=0"], "--interval"), (["threads", "--uid=no such"], "no such"),
    (["history", "--cpu=0"], "--by core"), (["history", "--since=1m", "--until=2m"], "--until"),
    (["history", "--by=planet"], "planet"), (["run", "--outptu=x", "--", "true"], '"--output"'),
    (["history", "--by=user,cgruop"], 'Did you mean "cgroup"'), (["history", "--by=,"], "--by"),
    (["history", "--by=core,user"], "combine"), (["history", "--depth=1"], "cgroup"),
    (["history", "--where=cgroup"], "KEY=PATTERN"), (["history", "--where=planet=x"], "planet"),
    (["history", "--where=user=no such"], "no such"), (["history", "--where=host=a"], "--fleet"),
    (["history", "--where=cgroup=" + "*a" * 600], "1024 bytes"), (["report", "--by=core"], "core"),
    (["report", "--fleet=http://127.0.0.1:1", "--by=user,process"], "stay on their hosts"),
    (["govern"], "--shares"), (["govern", "--restore", "--dry-run"], "--dry-run"),
    (["govern", "--shares=x", "--interval=5ms"], "100ms"),
    (["help", "histroy"], '"history"'), (["threads", "--json", "--csv"], "json is asked for"),
    (["threads", "--format=jsno"], 'Did you mean "json"'),
    (["history", "--since", "last", "month"], "quotes"),
    (["history", "--since=last month", "--until=last month"], "give the next one"),
    (["threads", "--pid", ""], "no number"), (["threads", "--where=pid=1,x"], '"x"'),
    (["threads", "--user=root,daemon"], "not a list"), (["threads", "--user=0", "--uid=1"], "same option"),
    (["threads", "--where=command=a", "--where=command=b"], 'both "command=a" and "command=b"'),
    (["history", "--where=cgroup=/a/*", "--where=cgroup=/b/*"], "nothing matches both"),
    (["history", "--where=cgroup=*.scope", "--where=cgroup=*.service"], "nothing matches both"),
    (["report", "--cgroup=/a", "--where=cgroup=/ab"], "nothing matches both"),
    (["threads", "--pid=1,2", "--where=pid=3"], "nothing matches both"),
    (["threads", "--user=root", "--where=uid=1"], "nothing matches both"),
    (["threads", "--cgroup=/sys/fs/cgroup/a.slice/b/"], 'Write "/a.slice/b".'),
    (["history", "--where=cgroup=/sys/fs/cgroup/unified/a/*"], 'Write "/a/*".'),
    (["history", "--cgroup=/sys/fs/cgroup"], 'Write "/".'), (["history", "--cgroup=/a//b"], "empty"),
    (["history", "--where=command=*nightly-report-builder"], "15 bytes"),
    (["report", "--cgroup", ""], "the path is empty"),
    (["history", "--by=core", "--where=core=0,1"], "--cpu 0,1"),
    (["metrics", "--allow-everyone"], "--listen"), (["metrics", "--token-file=x"], "--listen"),
    (["metrics", "--listen=0", "--token-file=x", "--allow-everyone"], "one of them"),
])
def test_wrong_usage(scratch, words, named):
    done = run_cpc(*words, socket=scratch / "absent")
    assert (done.returncode, done.stdout) == (2, "") and named in done.stderr


def test_a_shares_file_with_nothing_to_govern_is_refused(scratch):
    shares = scratch / "shares.toml"
    shares.write_text("".join(f'[[account]]\nname = "{name}"\nshares = 1\ncgroups = ["/{name}/job"]\n'
                              for name in "ab"))
    done = run_cpc("govern", "--dry-run", "--shares", shares, socket=scratch / "absent")
    assert done.returncode == 2 and f'{shares}:8: "/b/job" is not governed' in done.stderr


def test_each_command_has_an_example():
    commands = [line.split()[0] for line in
                run_cpc("--help").stdout.split("Commands:\n")[1].split("\n\n")[0].splitlines()]
    assert "threads" in commands
    for command in commands:
        assert f"cpc {command}" in run_cpc(command, "--help").stdout.split("Examples:")[1]


def test_run_waits_for_the_last_slice_and_sums_the_tree(serve):
    early = answer([thread(1, 5, exited=False)])
    final = answer([thread(1, 2**64, 3), thread(2, 2**64, None)])
    printed = cpc("run", "--limit=1", "--", "true", socket=serve([{}], [early], [final]))
    assert printed["counts"] == dict(zip(EVENTS, [2**65, 2, 0, 3, 0, None]))
    assert printed["partial"] == ["cycles"]


@pytest.mark.parametrize("words, status", [
    (["--", "sh", "-c", "exit 7"], 7), (["sh", "-c", "exit $#", "--", "--limit", "--"], 2),
    (["--", "sh", "-c", "kill -KILL $$"], 137), (["--", "no-such-command"], 127), (["--", "/"], 126),
])
def test_run_exits_as_the_command_did(serve, words, status):
    assert run_cpc("--socket", serve([{}], [answer([])]), "run", *words).returncode == status


def test_run_passes_on_its_descriptors_and_signal_state(serve, scratch):
    wrapper = ["env", "--ignore-signal=CHLD,HUP", "--block-signal=USR1"]
    for command in (["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"]):
        done = run_cpc("run", "--output", scratch / "report", "--", *command, wrapper=wrapper,
                       socket=serve([{}], [answer([])]))
        assert (done.returncode, done.stdout) == (0, subprocess.check_output([*wrapper, *command], text=True))


def test_run_starts_nothing_if_it_could_not_report(serve, scratch):
    done = run_cpc("run", "--output", scratch / "no/report", "--", "echo", "ran", socket=serve([{}]))
    assert (done.returncode, done.stdout) == (1, "") and "no/report" in done.stderr


def test_run_fails_if_the_daemon_has_gone(serve):
    done = run_cpc("run", "--", "true", socket=serve([{}]))
    assert (done.returncode, done.stdout) == (1, "") and "closed the connection" in done.stderr


@pytest.mark.parametrize("end", ["orphan ends", "interrupt", "--no-wait"])
def test_run_with_an_orphan(serve, end):
    flags = [end] if end == "--no-wait" else []
    command = cpc_command("run", *flags, "--", "sh", "-c", "exec 3<&0; cat <&3 >/dev/null &", format="json",
                          socket=serve([{}], [answer([thread(1)])]))
    with subprocess.Popen(["env", "--default-signal=INT", *command], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        if not flags:
            assert b"waiting" in process.stderr.readline()
            process.stdin.close() if end == "orphan ends" else os.kill(process.pid, signal.SIGINT)
        assert process.wait(TIMEOUT) == 0
        assert json.loads(process.stdout.readline())["counts"]["cpu-time"] == 1000


def test_run_passes_on_a_signal_and_still_reports(serve):
    command = cpc_command("run", "--", "sh", "-c", "echo; exec cat", socket=serve([{}], [answer([])]))
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait(TIMEOUT) == 128 + signal.SIGTERM
        assert b"(total)" in process.stdout.read()
