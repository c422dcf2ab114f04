"""ReadThread and MapThread as the protocol's manual describes them, with no code of the library's."""
import contextlib
import ctypes
import json
import mmap
import os
import shutil
import socket
import struct
import subprocess
import threading
import time
from subprocess import PIPE

import pytest

from harness import VarlinkError, Program, as_user, wait_until
from harness.checks import FAULT_SLACK, assert_balanced
from harness.crowd import ALICE, BOB

PAGE_BYTES = 4096
PAGES_OF_A_USER = 256
LIBC = ctypes.CDLL(None, use_errno=True)


def refused(name):
    return pytest.raises(VarlinkError, match=f"io.cpc.Counters.{name}:")


def count(reading, event):
    return reading["counts"][reading["events"].index(event)]


def map_own_thread(connection):
    """The reply, whatever it is unless Busy, and the descriptors that came with it."""
    while True:
        connection.send("MapThread", {"tid": threading.get_native_id()})
        data, descriptors, _, _ = socket.recv_fds(connection.socket, 65536, 2)
        reply = json.loads(data[:-1])
        if reply.get("error") != "io.cpc.Counters.Busy":
            return reply, descriptors
        time.sleep(0.001)


def in_child_as(uid, body):
    """Runs body() in a process of that user's."""
    if (pid := os.fork()) == 0:
        try:
            os.setresuid(uid, uid, uid)
            # The new user shows once the slice has ended.
            time.sleep(0.001)
            body()
            os._exit(0)
        except BaseException as error:
            os.write(2, f"{error!r}\n".encode())
        finally:
            os._exit(1)
    assert os.waitpid(pid, 0)[1] == 0


def test_a_sleeping_thread_has_its_exact_faults(daemon):
    with Program("steps", "touch=2000", "pause") as steps, daemon.connect() as connection:
        faults = steps.read()["faults"]
        reading = connection.call("ReadThread", tid=steps.pid)["reading"]
    assert count(reading, "page-faults") == pytest.approx(faults, abs=FAULT_SLACK)
    assert all(reading["from_birth"])


def test_a_running_thread_is_read_up_to_the_moment_and_the_books_still_balance(daemon):
    with Program("loops", "forever") as spinner, daemon.connect() as connection:
        tid = spinner.read()["tid"]

        def kernel_ns():
            with open(f"/proc/{tid}/task/{tid}/schedstat") as file:
                return int(file.read().split()[0])

        for _ in range(200):
            time.sleep(0.001)
            least = kernel_ns()
            reading = connection.call("ReadThread", tid=tid)["reading"]
            assert count(reading, "cpu-time") > 0.98 * least - 500_000
    daemon.wait_for_rollup()
    assert_balanced(daemon.cpc("status")["books"])


def test_a_hidden_thread_is_answered_like_one_that_is_not_there(daemon, scratch):
    set_uid = shutil.copy(shutil.which("cat"), scratch)
    os.chown(set_uid, BOB, BOB)
    os.chmod(set_uid, 0o4755)
    with Program("steps", "pause", wrapper=as_user(BOB)) as bobs, daemon.connect(ALICE) as alice, \
            subprocess.Popen([*as_user(ALICE), set_uid], stdin=PIPE, stdout=PIPE) as cat:
        bobs.read()
        cat.stdin.write(b"\n")
        cat.stdin.flush()
        cat.stdout.readline()
        hidden = [bobs.pid, 2**31 - 1] + ([] if os.statvfs(scratch).f_flag & os.ST_NOSUID else [cat.pid])
        for tid in hidden:
            for method in ("ReadThread", "MapThread"):
                with refused("NoSuchThread"):
                    alice.call(method, tid=tid)
        with daemon.connect(BOB) as bob:
            assert count(bob.call("ReadThread", tid=bobs.pid)["reading"], "cpu-time") > 0


def test_what_was_charged_to_an_earlier_user_is_left_out(daemon):
    with Program("steps", "touch=5000", "nap", f"uid={ALICE}", "touch=1000", "pause") as steps:
        steps.read()
        wait_until(lambda: daemon.rows("threads", "--pid", steps.pid)[0]["uid"] == ALICE, "the new user")
        with daemon.connect(ALICE) as alice:
            reading = alice.call("ReadThread", tid=steps.pid)["reading"]
    assert count(reading, "page-faults") == pytest.approx(1000, abs=FAULT_SLACK)
    assert not any(reading["from_birth"])


def test_not_even_root_maps_a_thread_of_another_process(daemon):
    with Program("steps", "pause") as steps, daemon.connect() as connection:
        steps.read()
        with refused("PermissionDenied"):
            connection.call("MapThread", tid=steps.pid)


@pytest.mark.parametrize("parameters",
                         [{}, {"tid": 0}, {"tid": -1}, {"tid": 2**31}, {"tid": "1"}, {"tid": 1, "x": 1}])
def test_a_bad_parameter_is_refused(daemon, parameters):
    with daemon.connect() as connection, pytest.raises(VarlinkError, match="InvalidParameter"):
        connection.call("ReadThread", **parameters)


def test_a_page_has_one_thread_and_ends_with_its_connection(daemon):
    with daemon.connect() as connection:
        reply, (page_file, lifeline_file) = map_own_thread(connection)
        page = mmap.mmap(page_file, PAGE_BYTES, prot=mmap.PROT_READ)
        lifeline = mmap.mmap(lifeline_file, 4, prot=mmap.PROT_READ)
        os.close(page_file)
        os.close(lifeline_file)
        reading, place = reply["parameters"]["reading"], reply["parameters"]["place"]
        start = 64 + 64 * place["entry"]
        copy = wait_until(lambda: (now := page[:]) == page[:] and any(now[start:][:8]) and now, "a slice")
        later = connection.call("ReadThread", tid=threading.get_native_id())["reading"]
        since_ns, thread_id, part, cpu_time_ns = struct.unpack_from("4Q", copy, start)
        assert (thread_id, part) == (reading["thread_id"], place["part"])
        assert count(reading, "cpu-time") <= place["base"][0] + cpu_time_ns <= count(later, "cpu-time")
        assert 0 < since_ns < later["monotonic_ns"]
        assert not any(copy[:start] + copy[start + 64:])
        assert struct.unpack("I", lifeline)[0] & 0x3fffffff
    wait_until(lambda: any(page[:8]), "the end of the page")


def test_neither_the_page_nor_the_lifeline_can_be_written(daemon):
    LIBC.mmap.restype = ctypes.c_void_p

    def body():
        with daemon.connect() as connection:
            _, descriptors = map_own_thread(connection)
            assert len(descriptors) == 2
            for file in descriptors:
                assert LIBC.mmap(None, 4, mmap.PROT_WRITE, mmap.MAP_SHARED, file, 0) == 2**64 - 1
                address = LIBC.mmap(None, 4, mmap.PROT_READ, mmap.MAP_SHARED, file, 0)
                assert address != 2**64 - 1
                assert LIBC.mprotect(ctypes.c_void_p(address), 4, mmap.PROT_WRITE) == -1
                assert LIBC.write(file, b"1234", 4) == LIBC.ftruncate(file, 0) == -1

    in_child_as(ALICE, body)


def test_pages_count_against_their_user_for_as_long_as_they_are_held(start_daemon):
    daemon = start_daemon("--events=page-faults")

    def take_page():
        with daemon.connect() as connection:
            return map_own_thread(connection)

    def body():
        with contextlib.ExitStack() as held:
            for _ in range(PAGES_OF_A_USER):
                _, (page, lifeline) = take_page()
                os.close(lifeline)
                held.callback(os.close, page)
            reply, descriptors = take_page()
            assert reply["error"] == "io.cpc.Counters.LimitExceeded" and not descriptors
            with daemon.connect() as connection:
                assert count(connection.call("ReadThread", tid=os.getpid())["reading"], "cpu-time") > 0
        wait_until(lambda: take_page()[1], "room for a page")

    in_child_as(BOB, body)
