"""Repeating commands and the Watch method: each answer has what was gained in its interval."""
import itertools
import os

import pytest

from harness import Program
from harness.checks import only


def faults_in(answer):
    index = [event["name"] for event in answer["events"]].index("page-faults")
    return sum(row["counts"][index] for row in answer["rows"])


def test_intervals_join_up_and_sum_to_the_work_done(daemon):
    with Program("steps", "pause", *["touch=1000", "pause"] * 3) as steps, daemon.connect() as connection:
        start = steps.read()
        replies = connection.stream("Watch", by="thread", filter={"pid": steps.pid}, interval_ns=100_000_000)
        answers = [next(replies)["answer"]]
        for done in (1000, 2000, 3000):
            steps.resume()
            end = steps.read()
            while sum(map(faults_in, answers[1:])) < done:
                assert len(answers) < 600, "the faults never came"
                answers.append(next(replies)["answer"])
        answers += [reply["answer"] for reply in itertools.islice(replies, 3)]
    assert sum(map(faults_in, answers[1:])) == pytest.approx(end["faults"] - start["faults"], abs=10)
    for earlier, later in itertools.pairwise(answers):
        assert earlier["period"]["end_ns"] == later["period"]["start_ns"]


@pytest.mark.parametrize("exited", [False, True])
def test_a_thread_that_came_and_went_is_in_an_interval_only_on_request(daemon, exited):
    with Program("steps", "pause", "thread=2000", "touch=100", "pause") as steps, daemon.connect() as link:
        steps.read()
        replies = link.stream("Watch", by="thread", filter={"pid": steps.pid}, interval_ns=100_000_000,
                              exited=exited)
        next(replies)
        steps.resume()
        tid = steps.read()["tid"]
        steps.read()
        rows = []
        # The leader's 100 faults come after the exit.
        for reply in itertools.islice(replies, 600):
            rows += reply["answer"]["rows"]
            if faults_in({**reply["answer"], "rows": [row for row in rows if row["tid"] != tid]}) >= 100:
                break
        rows += [row for reply in itertools.islice(replies, 3) for row in reply["answer"]["rows"]]
    assert [row["tid"] for row in rows if row["exited"]] == ([tid] if exited else [])


def test_repeating_cores_gives_a_line_for_each_interval(daemon):
    lines = daemon.cpc_lines("cores", "--interval", "300ms", "--count", 4)
    assert len(lines) == 4
    for line in lines:
        assert len(line["rows"]) == os.cpu_count()
    first_cpu = [only(line["rows"], cpu=0) for line in lines]
    elapsed = sum(row["counts"]["cpu-time"] + row["idle"]["cpu-time"] for row in first_cpu)
    # Running totals would sum to at least ten intervals.
    assert 3 * 300e6 < elapsed < 9 * 300e6


@pytest.mark.parametrize("command", ["threads", "processes"])
def test_a_sleeper_gains_nothing_in_an_interval(daemon, command):
    with Program("steps", "touch=1000", "pause") as steps:
        steps.read()
        lines = daemon.cpc_lines(command, "--pid", steps.pid, "--interval", "200ms", "--count", 3)
    assert len(lines) == 3
    assert set(only(lines[-1]["rows"], pid=steps.pid)["counts"].values()) == {0}
