"""`cpc.measure`, each time in an interpreter of its own."""
import ctypes.util
import json
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest

from harness import BUILD, SOURCE, TIMEOUT, as_user, scratch_directory

PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
USER = as_user(42071)
# The interpreter's own allocations may reach a fresh page.
SLACK = 3

PRELUDE = """
import cpc, json, mmap, os, sys, threading

def fresh(count):
    pages = mmap.mmap(-1, count * mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
    pages.madvise(mmap.MADV_NOHUGEPAGE)
    return pages

def touch(pages):
    for offset in range(0, len(pages), mmap.PAGESIZE):
        pages[offset] = 1

def say(*values):
    print(json.dumps(values), flush=True)

def outcome(action):
    try:
        action()
    except Exception as error:
        return f"{getattr(error, 'reason', type(error).__name__)}: {error}"

def block(region, action=int):
    with region:
        action()
    return region.counts

def descriptors():
    return len(os.listdir("/proc/self/fd"))

touch(fresh(2))
"""


@pytest.fixture(scope="module")
def python():
    """Runs a script without a daemon, unless given a socket. Returns the values of each `say`."""
    with scratch_directory() as directory:
        shutil.copytree(SOURCE / "libcpc/python/cpc", directory / "cpc")
        shutil.copy(BUILD / "libcpc/libcpc.so.0", directory)
        subprocess.run(["chmod", "-R", "a+rX", directory], check=True)

        def run(script, wrapper=(), **variables):
            env = {"LD_LIBRARY_PATH": directory, "CPC_SOCKET": directory / "none", **variables}
            done = subprocess.run([*wrapper, "/usr/bin/python3", "-c", PRELUDE + textwrap.dedent(script)],
                                  cwd=directory, env=env, capture_output=True, text=True, timeout=TIMEOUT)
            assert (done.returncode, done.stderr) == (0, "")
            return [json.loads(line) for line in done.stdout.splitlines()]

        yield run


def assert_near(counts, expected, slack=SLACK):
    assert len(counts) == len(expected)
    assert all(0 <= count - pages <= slack for count, pages in zip(counts, expected)), counts


@pytest.mark.parametrize("source, wrapper, event", [
    ("daemon", (), "page-faults"), ("daemon", USER, "page-faults"), ("perf", (), "page-faults"),
    pytest.param("perf", USER, "page-faults:u", marks=pytest.mark.skipif(PARANOID > 2, reason="no perf")),
])
def test_a_region_counts_its_pages_and_none_of_its_own(python, daemon, source, wrapper, event):
    ((counts, empty, used),) = python(f"""
        counts = []
        for _ in range(5):
            pages = fresh(1000)
            with cpc.measure("{event}") as region:
                touch(pages)
            counts.append(region.counts["{event}"])
        say(counts, [block(cpc.measure("{event}"))["{event}"] for _ in range(5)], region.source)
        """, wrapper, CPC_SOCKET=daemon.socket, CPC_SOURCE=source)
    assert_near(counts, [1000] * 5)
    assert (min(counts), min(empty), used) == (1000, 0, source)


def test_cpu_time_lies_within_the_threads_own_clock(python):
    ((counted, outer),) = python("""
        import time
        start = time.thread_time_ns()
        with cpc.measure("cpu-time") as region:
            end = time.thread_time_ns() + 50_000_000
            while time.thread_time_ns() < end:
                pass
            time.sleep(0.3)
        say(region.counts["cpu-time"], time.thread_time_ns() - start)""")
    # The counter includes stolen time, which the thread's clock leaves out.
    assert 45e6 < counted < outer + 150e6


def test_regions_nest_and_overlap_and_free_their_counters(python):
    ((inner, first, second, refusal, leaked),) = python("""
        before = descriptors()
        a, b, c, d = map(fresh, (100, 200, 400, 800))
        first, second = cpc.measure("cpu-time", "page-faults"), cpc.measure("page-faults")
        with first:
            touch(a)
            inner = block(cpc.measure("page-faults"), lambda: touch(b))
            refusal = outcome(lambda: block(cpc.measure("minor-faults")))
            second.__enter__()
            touch(c)
        touch(d)
        second.__exit__(None, None, None)
        say(*(counts["page-faults"] for counts in (inner, first.counts, second.counts)), refusal,
            descriptors() - before)""")
    assert_near([inner, first, second], [200, 700, 1200], slack=20)
    assert refusal.startswith("RuntimeError: cannot measure minor-faults")
    assert leaked == 0


def test_a_decorator_sums_threads_and_counts_recursion_once(python):
    ((faults, calls, name, result),) = python("""
        region = cpc.measure("page-faults")
        together = threading.Barrier(4)

        @region
        def descend(stock):
            together.wait()
            touch(stock[0])
            return 1 + descend(stock[1:]) if stock[1:] else 1

        results = []
        def work():
            results.append(descend([fresh(500) for _ in range(3)]))
        threads = [threading.Thread(target=work) for _ in range(4)]
        for action in threading.Thread.start, threading.Thread.join:
            list(map(action, threads))
        say(descend.counts["page-faults"], region.calls, descend.__name__, results)""")
    assert_near([faults], [6000], slack=60)
    assert (calls, name, result) == (4, "descend", [3] * 4)


def test_a_block_that_raises_is_counted_and_keeps_its_exception(python):
    ((raised, faults),) = python("""
        pages, region = fresh(300), cpc.measure("page-faults")
        say(outcome(lambda: block(region, lambda: touch(pages) or 1 / 0)), region.counts["page-faults"])""")
    assert raised.startswith("ZeroDivisionError")
    assert_near([faults], [300], slack=20)


@pytest.mark.parametrize("served", [True, False])
def test_a_forked_child_measures_itself_and_not_its_parents_region(python, daemon, served):
    (child,), (refusal,), (parent,) = python("""
        def both():
            if os.fork() == 0:
                pages = fresh(2000)
                say(block(cpc.measure("page-faults"), lambda: touch(pages))["page-faults"])
            else:
                os.wait()
                touch(fresh(500))
        region = cpc.measure("page-faults")
        refusal = outcome(lambda: block(region, both))
        say(refusal or region.counts["page-faults"])""", **({"CPC_SOCKET": daemon.socket} if served else {}))
    # After a fork, the first write to each of the interpreter's pages is a fault.
    assert_near([child, parent], [2000, 500], slack=300)
    assert refusal.startswith("RuntimeError: cannot end the region")


def test_misuse_is_an_exception_and_leaves_the_thread_able_to_measure(python):
    *outcomes, (faults, leaked) = python("""
        def generator():
            yield
        async def coroutine():
            pass
        def end_elsewhere():
            region.__enter__()
            thread = threading.Thread(target=lambda: say(outcome(lambda: region.__exit__(None, None, None))))
            thread.start()
            thread.join()

        before, region = descriptors(), cpc.measure("minor-faults")
        for action in [cpc.measure, lambda: cpc.measure(touch), lambda: cpc.measure("cpu-time\\0x"),
                       lambda: region(generator), lambda: region(coroutine),
                       lambda: region.__exit__(None, None, None), lambda: block(cpc.measure("%s%n")),
                       lambda: block(cpc.measure(*(f"r{code:x}" for code in range(1, 100))))]:
            say(outcome(action))
        end_elsewhere()
        pages = fresh(100)
        say(block(cpc.measure("page-faults"), lambda: touch(pages))["page-faults"], descriptors() - before)
        cpc.measure("page-faults").__enter__()""")
    assert [said.split(":")[0] for said, in outcomes] == [
        "TypeError", "TypeError", "ValueError", "TypeError", "TypeError", "RuntimeError", "Unavailable",
        "Unavailable", "RuntimeError"]
    assert '"%s%n"' in outcomes[6][0]
    assert_near([faults], [100])
    assert leaked == 0


def test_counts_that_are_lost_are_an_error_and_not_a_number(python, start_daemon):
    own = start_daemon("--events=page-faults")
    ((said, counts),) = python("""
        import socket
        def pause():
            with socket.socket(socket.AF_UNIX) as connection:
                connection.connect(os.environ["CPC_SOCKET"])
                connection.sendall(b'{"method": "io.cpc.Counters.Pause"}\\0')
                connection.recv(100)
        region = cpc.measure("page-faults")
        say(outcome(lambda: block(region, pause)), region.counts)
        """, CPC_SOCKET=own.socket, CPC_SOURCE="daemon")
    assert said.startswith("NotCounted: ") and counts == {}


@pytest.mark.skipif(PARANOID != 2, reason="it takes perf_event_paranoid=2")
def test_an_ordinary_user_is_told_how_to_count_without_a_daemon(python):
    ((said,),) = python('say(outcome(lambda: block(cpc.measure("page-faults"))))', USER)
    assert said.startswith("PermissionDenied: ") and ":u" in said, said


@pytest.mark.skipif(bool(ctypes.util.find_library("cpc")), reason="libcpc is installed")
def test_only_measuring_needs_the_library(python, daemon):
    ((said, events),) = python("""
        say(outcome(lambda: block(cpc.measure("page-faults"))), list(cpc.totals().events))
        """, LD_LIBRARY_PATH="/nonexistent", CPC_SOCKET=daemon.socket)
    assert said.startswith("Unavailable: cannot load libcpc") and "page-faults" in events
