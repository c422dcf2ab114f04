"""The daemon among many clients, some of them ill-behaved."""
import contextlib
import random
import sqlite3
import subprocess
import threading

from harness import TIMEOUT, Program, as_user, cpc_command, program_path
from harness.checks import FAULT_SLACK, only
from harness.crowd import ALICE, BOB, Crowd

SECOND = 10**9


@contextlib.contextmanager
def garbage_from(connection):
    """Sends random bytes for as long as the block lasts. Yields the list of what came back."""
    replies, stop = [], threading.Event()

    def babble():
        source = random.Random(1)
        while not stop.is_set():
            connection.socket.sendall(source.randbytes(2000).replace(b"\0", b"") + b"\0")
            replies.append(connection.socket.recv(1 << 20))

    thread = threading.Thread(target=babble)
    thread.start()
    try:
        yield replies
    finally:
        stop.set()
        thread.join()


def test_idle_stalled_and_babbling_clients_delay_neither_another_user_nor_the_tick(start_daemon):
    daemon = start_daemon("--events=page-faults", interval="1s")
    with (Crowd(daemon) as crowd, Program("sleepers", 2000, wrapper=as_user(ALICE)) as sleepers,
          Program("steps", "touch=3000", "pause", wrapper=as_user(BOB)) as bob):
        sleepers.read()
        bob.read()
        first = daemon.rollups()
        idle = [crowd.connect(ALICE) for _ in range(500)]
        for _ in range(20):
            crowd.connect(ALICE).send("Watch", {"by": "thread", "interval_ns": SECOND // 100}, more=True)
        with garbage_from(crowd.connect(ALICE)) as replies:
            for count in range(1, 7):
                rows = daemon.rows("threads", "--pid", bob.pid, wrapper=as_user(BOB))
                assert only(rows, uid=BOB)["counts"]["page-faults"] >= 3000
                daemon.wait_for_rollup(first + count)
        assert b"not a varlink call" in replies[-1]
        assert idle[0].call("GetStatus")["status"]["privileged"] is False
    with contextlib.closing(sqlite3.connect(f"file:{daemon.database}?mode=ro", uri=True)) as database:
        lengths = [length for length, in database.execute("SELECT elapsed_ns FROM rollup")]
    # A missed tick makes a rollup of two seconds. The rest of the slack is for a loaded machine.
    assert len(lengths) >= 6 and max(lengths) < 1.9 * SECOND, lengths


def test_64_jobs_of_one_user_are_measured_at_once(daemon, scratch):
    scratch.chmod(0o777)
    jobs = [subprocess.Popen(cpc_command("run", "--output", scratch / str(job), "--", program_path("steps"),
                                         "pause", socket=daemon.socket, wrapper=as_user(ALICE)),
                             stdin=subprocess.PIPE, stdout=subprocess.PIPE) for job in range(64)]
    started = [job.stdout.readline() for job in jobs]
    for job in jobs:
        job.communicate(b"\n", TIMEOUT)
    assert all(started) and [job.returncode for job in jobs] == [0] * 64
    assert all("steps" in (scratch / str(job)).read_text() for job in range(64))


def test_a_restart_between_two_reads_gives_an_error_or_a_marked_new_start(start_daemon):
    daemon = start_daemon("--events=page-faults")
    life = ["touch=5000", "pause", "touch=1000", "pause", "touch=2000", "pause"]
    with Program("steps", *life) as steps:
        def read(connection):
            answer = connection.call("GetTotals", by="thread", filter={"pid": steps.pid})["answer"]
            return answer["period"]["start_ns"], only(answer["rows"])["counts"][3]

        steps.read()
        command = cpc_command("threads", "--pid", steps.pid, "--interval", "50ms", socket=daemon.socket)
        stream = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        assert stream.stdout.readline()
        with daemon.connect() as old:
            old_start, _ = read(old)
            daemon.kill()
            daemon.start()
            assert old.socket.recv(1) == b""
        _, complaint = stream.communicate(timeout=TIMEOUT)
        assert stream.returncode == 1 and "restarted" in complaint

        for faults in (1000, 3000):
            steps.resume()
            steps.read()
            with daemon.connect() as new:
                start, counted = read(new)
            assert start > old_start
            assert abs(counted - faults) <= FAULT_SLACK
