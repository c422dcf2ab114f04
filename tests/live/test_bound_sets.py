"""<libcpc.h> counts known amounts of work, through the daemon and without it."""
import errno
import json
import os
import subprocess

import pytest

from harness import BUILD, TIMEOUT, Daemon, Program, as_user, program_path
from harness.bound import only_through, run_bound, through
from harness.checks import only
from harness.machine import HAS_TSC

USER = as_user(4361)
CLOCKS = ["cpu-time", "tsc"] if HAS_TSC else ["cpu-time"]
RESOURCE_UNAVAIL = 5
PIC_NOT_CAPABLE = 6
# The library's own faults, as it first uses its stack and heap in a thread.
SLACK = 12
# As in test_accuracy.py.
SWITCH_NS = 20_000


@pytest.fixture(scope="module")
def daemon(events_flag):
    with Daemon(f"{events_flag},page-faults:u") as running:
        yield running


@pytest.fixture(params=["daemon", "perf"])
def source(request):
    return request.param


@pytest.fixture
def wrapper(source, daemon):
    return only_through(daemon) if source == "daemon" else through(None)


def without_perf():
    """An ordinary user, as at perf_event_paranoid=3."""
    return [*USER, program_path("filtered"), "perf_event_open", errno.EACCES]


def assert_faults(report, expected, source):
    assert report["source"] == source and 0 <= report["counts"][0] - expected <= SLACK, report


@pytest.mark.parametrize("program", ["test-solaris", "test-wrapper"])
def test_the_unit_tests_pass_through_the_daemon(daemon, program):
    subprocess.run([*only_through(daemon), BUILD / "tests/bind" / program], check=True,
                   timeout=3 * TIMEOUT)


def test_5000_pages_are_exactly_5000_faults(wrapper, source):
    steps = "bind mark sample mark touch=5000 sample"
    _, report = run_bound("page-faults/u", steps, wrapper)
    assert (report["source"], report["counts"]) == (source, [5000])


def test_each_inherited_thread_has_its_own_faults(wrapper, source):
    threads = "".join(f"thread touch={n} sample={n} end " for n in range(100, 4100, 100))
    steps = f"inherit touch=900 {threads} thread thread touch=77 sample=77 end join sample=0 end join"
    reports = run_bound("page-faults", steps, wrapper)
    assert len(reports) == 42
    for report in reports:
        assert_faults(report, int(report["name"]), source)


def test_a_user_who_may_open_no_event_is_served_by_the_daemon(daemon):
    steps = "inherit thread touch=3000 sample=thread end join touch=1000 sample=main machine"
    thread, main, machine = run_bound("page-faults,context-switches,migrations", steps,
                                      [*through(daemon), *without_perf()])
    assert_faults(thread, 3000, "daemon")
    assert 1000 <= main["counts"][0] < 1100 and main["counts"][1] >= 1
    assert set(machine["events"].split()) == {*CLOCKS, "page-faults", "context-switches", "migrations"}
    assert machine["caps"] == 0


@pytest.mark.parametrize("requests", ["page-faults", "page-faults,cpu-time", "minor-faults",
                                      "page-faults@100000"])
def test_perf_comes_before_the_daemon(daemon, requests):
    (report,) = run_bound(requests, "bind mark touch=2000 sample", through(daemon))
    assert_faults(report, 2000, "perf")


def test_clocks_alone_come_from_the_daemon(daemon):
    assert run_bound(",".join(CLOCKS), "bind sample", through(daemon))[0]["source"] == "daemon"


def test_empty_regions_have_no_context_switches(daemon):
    reports = run_bound("context-switches", "bind" + " mark sample" * 1000, through(daemon))
    # A busy machine may preempt a few. A call to the daemon would add one to each.
    assert len(reports) == 1000 and sum(report["counts"][0] for report in reports) < 20


def test_the_daemon_serves_only_the_mode_that_it_counts(start_daemon):
    wrapper = [*through(start_daemon("--events=page-faults")), *without_perf()]
    assert run_bound("faults", "bind sample", wrapper)[0]["source"] == "daemon"
    assert run_bound("faults/u", "bind sample", wrapper)[0]["errno"] == "EACCES"


@pytest.mark.parametrize("requests, steps, reason", [
    ("minor-faults", "bind", "not one of the daemon's events"),
    ("page-faults@100", "bind", "neither CPUs nor overflow signals"),
    ("page-faults", "cpu=0", "neither CPUs nor overflow signals"),
    ("page-faults", "bind", "/nonexistent"),
])
def test_when_nothing_can_count_the_error_has_both_reasons(daemon, requests, steps, reason):
    (report,) = run_bound(requests, steps, [*through(None if "/" in reason else daemon), *without_perf()])
    assert (report["errno"], report["subcode"]) == ("EACCES", RESOURCE_UNAVAIL)
    assert "perf_event_paranoid" in report["message"] and reason in report["message"]


def test_a_user_cannot_capture_anothers_process(daemon):
    with Program("steps", "pause") as steps:
        words = [*through(daemon), *USER, program_path("bound"), "page-faults",
                 f"capture={steps.read()['pid']}"]
        done = subprocess.run(words, capture_output=True, text=True, timeout=TIMEOUT)
    assert "pctx_capture: cannot capture process" in done.stderr and "(EPERM)" in done.stderr


def test_a_thread_that_cannot_inherit_runs_and_is_told_why():
    # Its parent's event takes the last descriptor.
    steps = "inherit thread sample end join touch=1000 sample"
    thread, main = run_bound("page-faults", steps, [*through(None), "prlimit", "--nofile=4"])
    assert thread["errno"] == "EMFILE" and "did not inherit" in thread["message"]
    assert main["counts"][0] >= 1000


def test_inheritance_is_refused_to_a_library_that_was_loaded_late():
    script = """import ctypes, sys
lib = ctypes.CDLL(sys.argv[1], use_errno=True)
lib.cpc_open.restype = lib.cpc_set_create.restype = ctypes.c_void_p
cpc = ctypes.c_void_p(lib.cpc_open(2))
one = ctypes.c_void_p(lib.cpc_set_create(cpc))
lib.cpc_set_add_request(cpc, one, b"page-faults", ctypes.c_uint64(0), 2, 0, None)
print(lib.cpc_bind_curlwp(cpc, one, 1) and ctypes.get_errno(), lib.cpc_bind_curlwp(cpc, one, 0))"""
    library = BUILD / "libcpc/libcpc.so"
    for preload, result in [("", errno.ENOTSUP), (library, 0)]:
        words = [*through(None), f"LD_PRELOAD={preload}", "/usr/bin/python3", "-c", script, library]
        assert subprocess.check_output(words, text=True, timeout=TIMEOUT) == f"{result} 0\n"


@pytest.mark.parametrize("period", [1, 7, 1000])
def test_each_thread_gets_an_overflow_every_n_faults(daemon, period):
    # The first round takes the faults of the handler's own stack and code.
    def work(pages):
        return f"touch={2 * period} sample restart sample=before{pages} touch={pages} sample=after{pages}"

    reports = run_bound(f"page-faults/u@{period}", f"inherit thread {work(7000)} end join {work(14000)}",
                        through(daemon))
    for pages in (7000, 14000):
        before, after = only(reports, name=f"before{pages}"), only(reports, name=f"after{pages}")
        assert (after["overflows"] - before["overflows"], after["overshoot"]) == (pages // period, 0)


def test_the_second_of_two_notifying_requests_freezes_the_set_too():
    (report,) = run_bound("page-faults@100000,minor-faults@500", "hold bind touch=3000 sample",
                          through(None))
    assert report["overflows"] == 1 and report["counts"][1] == 0
    assert 500 <= report["counts"][0] + 100000 <= 520


def test_cpu_time_overflows_as_a_timer_does():
    (report,) = run_bound("cpu-time@20000000", "bind spin=210000000 sample", through(None))
    # A late signal makes its period longer, and the thread's own clock leaves out stolen time.
    assert 7 <= report["overflows"] <= 20


@pytest.mark.skipif(not HAS_TSC, reason="this machine has no tsc event")
def test_tsc_cannot_overflow():
    assert run_bound("tsc@1000", "bind", through(None))[0]["subcode"] == PIC_NOT_CAPABLE


def test_a_cpu_counts_other_processes_and_its_idle_time():
    cpu = min(os.sched_getaffinity(0))
    with Program("bound", "page-faults,cpu-time", f"cpu={cpu}", "sample", "pause", "sample",
                 wrapper=through(None)) as bound:
        bound.read(), bound.read()
        subprocess.run(["taskset", "-c", str(cpu), "sh", "-c", '"$0" touch=5000 && sleep 0.2',
                        program_path("steps")], check=True, stdout=subprocess.DEVNULL)
        bound.resume()
        faults, time_ns = bound.read()["counts"]
    assert faults >= 5000 and time_ns >= 0.2e9


def test_a_captured_thread_that_has_exited_gives_its_last_counts_or_says_so(wrapper, source):
    with Program("steps", "pause", "touch=4000") as steps:
        pid = steps.read()["pid"]
        with Program("bound", "page-faults,cpu-time", f"capture={pid}", "sample", "pause", "sample",
                     wrapper=wrapper) as bound:
            bound.read(), bound.read()
            steps.resume()
            steps.finish()
            bound.resume()
            report = bound.read()
    assert report.get("errno") == "ESRCH" or 4000 <= report["counts"][0] <= 4100, report


@pytest.mark.parametrize("request_", ["page-faults", "cpu-time"])
@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_daemon_that_loses_its_counts_gives_errors_until_the_next_bind(start_daemon, request_, ending):
    daemon = start_daemon("--events=page-faults")
    steps = "bind sample pause sample pause sample sample bind touch=2000 sample"
    with Program("bound", request_, *steps.split(), wrapper=only_through(daemon)) as bound:
        bound.read(), bound.read()
        getattr(daemon, ending)()
        bound.resume()
        assert bound.read()["errno"] in ("ENOENT", "ECONNREFUSED")
        daemon.start()
        bound.resume()
        assert [bound.read()["errno"], bound.read()["errno"]] == ["ESTALE", "ESTALE"]
        report = bound.read()
    assert report["source"] == "daemon" and report["counts"][0] >= 2000


def test_a_set_outlives_a_daemon_whose_counts_are_pinned(start_daemon, private_bpffs):
    folder, namespace = private_bpffs
    daemon = start_daemon("--events=page-faults", "--pin-dir", folder, wrapper=namespace)
    steps = "bind touch=1000 sample pause touch=2000 spin=50000000 say pause touch=4000 sample"
    with Program("bound", "page-faults,cpu-time", *steps.split(), wrapper=only_through(daemon)) as bound:
        bound.read(), bound.read()
        daemon.kill()
        bound.resume()
        bound.read()
        daemon.start()
        bound.resume()
        report = bound.read()
    assert 7000 <= report["counts"][0] <= 7200 and report["counts"][1] > 45e6, report


def test_clocks_take_no_system_call(wrapper, source):
    # A thread that comes onto its CPU unseen rightly asks the daemon. At a real-time priority it stays there.
    command = ["chrt", "--fifo", 1, *wrapper, program_path("sampler"), "sealed", "2000000", *CLOCKS]
    done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, timeout=TIMEOUT)
    assert done.returncode == 0
    report = json.loads(done.stdout)
    assert report["source"] == source and report["count"] > 2_000_000
    # A private event is read once after each switch.
    assert report["reads"] <= (0 if source == "daemon" else 2000)


def test_100_million_samples_never_fall_and_agree_with_private_events(daemon, wrapper, source):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("moving a thread takes two CPUs")
    with Program("sampler", "shaken", 100_000_000, *CLOCKS, wrapper=wrapper) as sampler:
        ids = sampler.read()
        before = only(daemon.rows("threads", "--pid", ids["pid"]), **ids)["counts"]
        sampler.resume()
        report = sampler.read(10 * TIMEOUT)
        after = only(daemon.rows("threads", "--pid", ids["pid"]), **ids)["counts"]
    print(report, {clock: after[clock] - before[clock] for clock in CLOCKS})
    private = report["private"]
    assert (report["source"], report["backwards"]) == (source, 0)
    assert private["migrations"] > 100 and private["context-switches"] > 500
    switching = private["context-switches"] * SWITCH_NS / private["cpu-time"]
    # Two private events stop at different moments of a switch, so either may be ahead.
    least = 0.995 - (switching if source == "perf" else 0)
    for clock, sampled in report["sampled"].items():
        assert private[clock] * least <= sampled <= private[clock] * (1.005 + switching)
        if source == "daemon":
            assert 0.995 <= sampled / (after[clock] - before[clock]) <= 1
