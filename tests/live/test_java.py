"""The Java binding, from the jar alone and under -Xcheck:jni. The programs are in java/."""
import json
import re
import socket
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import SOURCE, TIMEOUT, as_user, scratch_directory
from harness.checks import FAULT_SLACK, only
from harness.java import JAR, compile_java, reports, run_java
from scenario.machine import NOON, SECOND, Machine

pytestmark = pytest.mark.skipif(not JAR.exists(), reason="the build has no Java binding: it takes JDK 17")

USER = as_user(42061)
PID_NAMESPACE = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
NO_DAEMON = "/nonexistent/cpcd.sock"
DAEMON_ONLY = ["env", "CPC_SOURCE=daemon"]
FAULTS = 3  # the event's place in a row
# A new Java thread also touches its stack, its heap buffer and its arena, and may load classes.
START_SLACK = 300


@pytest.fixture(scope="module")
def classes():
    with scratch_directory() as directory:
        compile_java([*SOURCE.glob("tests/live/java/*.java"), *SOURCE.glob("libcpc/java/examples/*.java")],
                     directory)
        yield directory


@pytest.fixture
def java(classes):
    def run(*words, options=(), **more):
        return reports(run_java(classes, *words, options=["-Xcheck:jni", *options], **more))

    return run


def assert_outcomes(seen, expected):
    assert {name: outcome for name, outcome in seen.items() if not re.match(expected[name], outcome)} == {}
    assert seen.keys() == expected.keys()


def unseen_switches_and_unattributed_faults(daemon):
    faults = daemon.cpc("threads")["unattributed"]["page-faults"]
    return daemon.cpc("status")["unseen_switches"], faults


@pytest.mark.parametrize("served, wrapper, event", [
    (True, (), "page-faults"), (True, USER, "page-faults"),
    (False, (), "page-faults"), (False, USER, "page-faults:u"),
], ids=["daemon", "daemon-user", "alone", "alone-user"])
def test_a_thread_counts_its_own_work_and_allocates_nothing(java, daemon, served, wrapper, event):
    if wrapper and not served and PARANOID > 2:
        pytest.skip("this machine allows ordinary users no perf events")
    before = unseen_switches_and_unattributed_faults(daemon)
    # Interpreted, so that no compiler can hide an allocation.
    seen = java("Counting", event, socket=daemon.socket if served else NO_DAEMON,
                wrapper=[*(DAEMON_ONLY if served else ()), *wrapper], options=["-Xint"])
    # A slice with an unseen switch may end within a fault, which is then unattributed.
    after = unseen_switches_and_unattributed_faults(daemon)
    unattributed = min(now - then for now, then in zip(after, before)) if served else 0
    assert (seen["descriptors"] == 0) == served
    assert seen["reopened"][0] == seen["reopened"][1]
    for count, expected in [(seen["outer"], 2000), (seen["inner"], 300), (seen["other thread"], 1500),
                            (seen["meanwhile"], 0), (seen["reopened"][0], 500)]:
        assert max(expected - unattributed, 0) <= count <= expected + FAULT_SLACK, seen
    assert (seen["allocated"], seen["backwards"]) == (0, 0)
    # The kernel's thread clock leaves out stolen time, and the wall clock has it.
    clock, counted, awake = seen["time"]
    assert 0.9 * clock <= counted <= awake + 5e6


@pytest.mark.parametrize("served", [True, False], ids=["daemon", "alone"])
def test_misused_counters_throw_and_leak_nothing(java, daemon, served):
    seen = java("CounterMisuse", socket=daemon.socket if served else NO_DAEMON,
                wrapper=DAEMON_ONLY if served else ())
    closed = "IllegalStateException: these counters have been closed"
    foreign = "IllegalStateException: only the thread that opened"
    assert (seen.pop("leaked"), seen.pop("races")) == (0, [closed])
    assert_outcomes(seen, {
        **dict.fromkeys(["null events", "null event", "null array"], "NullPointerException"),
        **dict.fromkeys(["no events", "NUL", "short array"], "IllegalArgumentException"),
        **dict.fromkeys(["many events", "long array", "double close", "still counting", "close elsewhere",
                         "other events afterwards", "close of a dead thread"], "ok"),
        "misspelt": 'INVALID: .*"page-fautls".*"page-faults"', "odd name": "INVALID: .*%s%n",
        "long name": "INVALID", "other events": r"IllegalStateException: .*\[page-faults].*\[cpu-time]",
        "closed": closed, "closed elsewhere": closed, "other thread": foreign, "dead thread": foreign,
    })


def test_counters_throw_once_their_daemon_has_died_and_can_be_opened_again(java, start_daemon):
    daemon = start_daemon()
    seen = java("Orphaned", daemon.process.pid, socket=daemon.socket)
    daemon.kill()
    assert re.match(f"FAILED: .*{daemon.socket}", seen["failure"]) and not seen["written"]
    assert 500 <= seen["reopened"] <= 500 + START_SLACK


def test_each_of_many_class_loaders_can_count(java):
    seen = java("Loaders", socket=NO_DAEMON)
    assert (seen["outcome"], len(seen["faults"])) == ("ok", 10)
    assert all(100 <= count <= 100 + FAULT_SLACK for count in seen["faults"]), seen


def test_misused_queries_throw_and_leak_nothing(java, daemon, scratch):
    seen = java("QueryMisuse", scratch, socket=daemon.socket)
    closed = "IllegalStateException: this connection to the daemon has been closed"
    assert (seen.pop("leaked"), seen.pop("races")) == (0, [closed])
    assert_outcomes(seen, {
        **dict.fromkeys(["null path", "null grouping", "null query"], "NullPointerException"),
        **dict.fromkeys(["no timeout", "far future", "NUL", "history of the JVM", "unknown event"],
                        "IllegalArgumentException"),
        **dict.fromkeys(["long path", "unheeded option", "huge pid"], "INVALID"),
        **dict.fromkeys(["other thread", "double close", "row when closed"], "ok"),
        **dict.fromkeys(["closed", "watch when closed", "closed meanwhile", "watch closed meanwhile"],
                        closed),
        "no daemon": f"NO_DAEMON: .*{scratch}/absent",
        "short interval": "LIMIT", "nothing yet": "NoSuchElementException", "hung": "TIMEOUT",
        "interrupted": "InterruptedException", "nonsense": "PROTOCOL", "wrong type": "PROTOCOL",
        "dropped": "CLOSED",
    })


@pytest.mark.parametrize("wrapper", [(), USER, PID_NAMESPACE], ids=["root", "user", "pid-namespace"])
def test_the_jvms_threads_have_their_java_names(java, daemon, wrapper):
    seen = java("Naming", socket=daemon.socket, wrapper=wrapper,
                options=["-XX:+UseG1GC", "-XX:-UseDynamicNumberOfCompilerThreads"])

    def named(rows, name):
        return [row for row in rows if row["name"] == name.encode().hex()]

    for thread in seen["started"]:
        row = only(named(seen["first"], thread["name"]), tid=thread["tid"], java_id=thread["java_id"])
        assert 0 <= row["counts"][FAULTS] - thread["faults"] <= START_SLACK
    assert {row["tid"] for row in seen["first"]} >= set(map(int, seen["tasks"]))
    only(named(seen["first"], "main"), java_id=1)
    for internal in ["C2 CompilerThread0", "Reference Handler", "VM Periodic Task Thread", "G1 Main Marker"]:
        assert only(named(seen["first"], internal))["counts"][0] > 0
    assert only(named(seen["first"], "VM Thread"))["java_id"] is None

    first, second = seen["started"][:2]
    only(named(seen["renamed"], "renamed by another thread"), tid=first["tid"])
    # One name imitates the second thread's line of the dump, and calls it main.
    assert only(named(seen["imitated"], second["name"][:15]), tid=second["tid"])["java_id"] is None
    only(named(seen["imitated"], "main"))
    if wrapper == PID_NAMESPACE:
        assert re.match("INVALID: .*pid namespace", seen["asking for exited"])
    else:
        assert only(named(seen["exited"], "brief"))["counts"][FAULTS] >= 700
    gained = sum(row["counts"][FAULTS] for row in named(seen["watched"], "started during the watch"))
    assert 0 <= gained - 1200 <= START_SLACK
    assert not named(seen["watched"], "twin")


def as_java_gives(answer):
    def row(fields):
        names = {key: fields.get(f"{key}_hex") or fields[key].encode().hex() if key in fields else None
                 for key in ["name", "command", "cgroup"]}
        plain = ["thread_id", "process_id", "tid", "pid", "uid", "cpu", "threads", "exited", "kind", "counts"]
        return {**{key: fields.get(key) for key in plain}, **names, "java_id": None,
                "other": fields.get("other", False), "charged": fields.get("charged", fields["counts"]),
                "idle": fields.get("idle", [None] * len(answer["events"])),
                "scaled": fields.get("scaled", []), "partial": fields.get("partial", []),
                "step": [fields.get("step", {}).get(end) for end in ["start_ns", "end_ns"]]}

    return {"rows": list(map(row, answer["rows"])),
            "events": [[event.get(key) for key in ["name", "state", "reason", "coverage"]]
                       for event in answer["events"]],
            **{key: answer[key] for key in ["period", "elapsed_ns", "notes"]},
            "fields": {key: value for key, value in answer.items() if key not in ["rows", "unfinished"]}}


def test_answers_are_exactly_those_of_the_socket(java):
    middle = NOON + 30 * SECOND
    events = ["cycles", "instructions", "branches", "cache-misses"]
    with Machine(events=events, charged=["cpu-time"]) as machine:
        odd = machine.spawn(10, b"a\xff\xc3", cgroup=b"/\xfe")
        beside = machine.spawn(11, b"beside", within=odd)
        other = machine.spawn(20, b"other", uid=4_000_000_000, cgroup="/\N{GRINNING FACE}".encode())
        gone = machine.spawn(30, b"gone")
        machine.run(gone, cpu_time=5)
        machine.exit(gone)
        for number in range(6):
            machine.run(odd, share=0.25, cpu_time=SECOND, cycles=2**62 + 1, instructions=7, branches=9)
            machine.run(beside, cpu_time=1, cycles=2)
            machine.run(other, cpu=1, cpu_time=SECOND, cycles=3)
            machine.run("idle", cpu=1, cpu_time=SECOND, cycles=2**61)
            machine.hinder("instructions", 0, "shared", estimated_ns=SECOND // 2)
            machine.hinder("branches", 0, "taken", missed_ns=SECOND if number == 2 else 0)
            machine.hinder("cache-misses", 0, "no such counter", missed_ns=SECOND + (6 if number == 0 else 1))
            machine.hinder("cache-misses", 1, "no such counter", missed_ns=2 * SECOND)
            machine.cut()
        seen = java("Asking", middle // SECOND, socket=machine.socket)
        with machine.connect() as connection:
            def ask(method, by="thread", **parameters):
                return as_java_gives(connection.call(method, by=by, **parameters)["answer"])

            groupings = ["thread", "process", "core", "user", "cgroup", "command", "core_kind", "user_cgroup"]
            expected = {
                **{f"{call} {by}": ask(f"Get{call.title()}", by) for call in ["totals", "history"]
                   for by in groupings},
                **{key.removesuffix("_hex"): ask("GetTotals", filter={key: value}) for key, value in [
                    ("pid", 10), ("tid", 11), ("uid", other.uid), ("name_hex", odd.name.hex()),
                    ("cgroup_hex", other.cgroup.hex())]},
                "cpu": ask("GetTotals", "core", filter={"cpu": 1}), "exited": ask("GetTotals", exited=True),
                "since": ask("GetHistory", since_ns=middle), "until": ask("GetHistory", until_ns=middle),
                "step": ask("GetHistory", step_ns=10 * SECOND),
            }
            status = connection.call("GetStatus")["status"]
    for name, answer in expected.items():
        assert answer["rows"], name
        for each in [answer, seen[name]]:
            each["rows"].sort(key=lambda row: str(sorted(row.items())))
        assert seen[name] == answer, name
    row = only(seen["totals thread"]["rows"], name="61ffc3", cgroup="2ffe")
    assert row["counts"][3:7] == [6 * (2**62 + 1), 42, 54, None]
    assert (row["counts"][0], row["charged"][0]) == (6 * SECOND, 1.5 * SECOND)
    assert (row["scaled"], row["partial"]) == (["instructions", "system-time"], ["branches"])
    version, warnings, fields = seen["status"]
    assert (version, warnings, fields.keys()) == (status["version"], status["warnings"], status.keys())
    assert all(fields[key] == status[key] for key in ["books", "cores", "events", "privileged", "started_ns"])


def test_queries_group_filter_and_limit_by_the_names_of_keys(java):
    with Machine() as machine:
        for pid, name, uid, cgroup, time in [(10, b"a\xff", 1, b"/a/x", 800), (20, b"bb", 2, b"/a/x", 400),
                                             (30, b"cc", 2, b"/a/y", 200), (40, b"bb", 2, b"/b", 100)]:
            machine.run(machine.spawn(pid, name, uid=uid, cgroup=cgroup), cpu_time=time)
        machine.cut()
        seen = java("AskingByName", socket=machine.socket)

    def row(cgroup, time, uid=None):
        return [uid, cgroup.encode().hex(), None, time]

    assert re.match("INVALID", seen.pop("unknown key"))
    assert seen == {
        "two keys": [row("/a/x", 800, 1), row("/a/x", 400, 2), row("/a/y", 200, 2), row("/b", 100, 2)],
        "depth": [row("/a", 1400), row("/b", 100)],
        "limit": [row("/a/x", 1200), [None, None, 2, 300]],
        "where": [row("/a/x", 400), row("/a/y", 200)],
        "bytes": [row("/a/x", 800)],
        "no pattern": [],
    }


def test_a_later_daemons_keys_and_fields_need_no_change(java, scratch):
    row = {"team": "a?", "team_hex": "61ff", "nice": -5, "idler": True, "share": 0.25, "counts": [1, 2, 3]}
    events = [{"name": name, "state": "counting", "coverage": 1} for name in "abc"]

    def serve(listener):
        with listener.accept()[0] as peer:
            call = peer.recv(4096)
            peer.sendall(json.dumps({"parameters": {"answer": {"events": events, "rows": [row]}}}).encode()
                         + b"\0")
        return json.loads(call.rstrip(b"\0"))["parameters"]

    with socket.socket(socket.AF_UNIX) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(TIMEOUT)
        listener.bind(str(scratch / "later"))
        listener.listen()
        asked = pool.submit(serve, listener)
        seen = java("NewFields", "team", "nice", "idler", "share", "absent", socket=scratch / "later")
    assert asked.result() == {"by": "user,team", "depth": 2, "limit": 5, "filter": {"where": [
        {"key": "team", "patterns": ["a*", ""]}, {"key": "user", "patterns": []},
        {"key": "command", "patterns": [], "patterns_hex": ["ff"]}]}}
    assert seen == {"team": [None, -1, "61ff"], "nice": [-5, -5, None], "idler": [1, 1, None],
                    "share": [None, 0.25, None], "absent": [None, -1, None]}


def test_the_example_runs_with_and_without_a_daemon(classes, daemon):
    served = run_java(classes, "Measure", socket=daemon.socket, wrapper=USER)
    sorting = int(re.match(r"Sorting took (\d+) ns", served)[1])
    assert 1e6 < sorting < int(re.search(r"(?m)^ *(\d+) ns  main$", served)[1])
    assert re.fullmatch(f"Sorting took .*\nNo list of threads: .*{NO_DAEMON}.*\n",
                        run_java(classes, "Measure", socket=NO_DAEMON))


def test_the_jar_is_a_module_and_leaves_no_file_behind(classes, daemon, scratch):
    options = ["--module-path", JAR, "--add-modules=io.cpc", "--limit-modules=io.cpc",
               f"-Djava.io.tmpdir={scratch}"]
    assert " ns  main\n" in run_java(classes, "Measure", socket=daemon.socket, options=options)
    assert list(scratch.iterdir()) == []


def test_a_library_that_cannot_be_loaded_is_an_exception_that_says_why(classes, scratch):
    noexec = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o noexec tmpfs "$0" && exec "$@"', scratch]
    with pytest.raises(AssertionError, match="CpcException: cannot load .* not mounted noexec"):
        run_java(classes, "Measure", socket=NO_DAEMON, wrapper=noexec,
                 options=[f"-Djava.io.tmpdir={scratch}"])


def test_the_native_library_needs_only_the_c_library_and_exports_only_its_methods(scratch):
    with zipfile.ZipFile(JAR) as jar:
        (library,) = [jar.extract(name, scratch) for name in jar.namelist() if name.endswith(".so")]
    needed = re.findall(r"NEEDED +(lib[^.]+)", subprocess.check_output(["objdump", "-p", library], text=True))
    assert "libc" in needed and set(needed) <= {"libc", "libm"}
    exported = subprocess.check_output(["nm", "-D", "--defined-only", "-j", library], text=True).split()
    assert exported and all(name.startswith("Java_io_cpc_Native_") for name in exported)
