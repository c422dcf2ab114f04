"""Filters as people type them, and what is said when they match nothing."""
import pytest

from scenario.machine import Machine
from scenario.reports import needs_root

pytestmark = needs_root


@pytest.fixture(scope="module")
def host():
    with Machine() as machine:
        for pid, name, uid, cgroup in [
            (1, b"nginx", 0, b"/system.slice/nginx.service"),
            (2, b"nginx", 4201, b"/system.slice/nginx.service"),
            (4, b"nightly-report-", 4201, b"/batch.slice/job"), (8, b"a,b*", 4202, b"/batch.slice/job"),
        ]:
            machine.run(machine.spawn(pid, name, uid=uid, cgroup=cgroup), cpu_time=pid, cycles=pid)
        machine.cut()
        yield machine


def answers(host, words):
    """The cycles and the notes of each command that takes filters. The cycles are the sum of the pids."""
    for command in "threads", "processes", "history", "report":
        answer = host.cpc(command, *words)
        cycles = sum(row["raw"] if command == "report" else row["counts"]["cycles"] for row in answer["rows"])
        yield cycles, " ".join(answer["notes"])


@pytest.mark.parametrize("words, cycles", [
    (["--pid", "1,4"], 5), (["--pid", "4 1"], 5), (["--pid", "1\n4\n"], 5), (["--pid", 1, 4], 5),
    (["--pid", 1, "--pid", 4], 5), (["--where", "PID=1, 04"], 5), (["--pid", "1,2", "--where=pid=2,4"], 2),
    (["--user", "root"], 1), (["--user", 4201], 6), (["--where", "uid=4201"], 6),
    (["--where", "Users=root"], 1), (["--where", "name=ng*"], 3), (["--name", "a,b*"], 8),
    (["--pid", 2, "--where", "process=nginx"], 2), (["--user", 0, "--where", "user=ro*"], 1),
    (["--where", "cgroup=/system*", "--where", "cgroup=*.service"], 3),
    (["--cgroup", "/batch.slice", "--where", "cgroup=batch.slice/job"], 12),
    (["--where", "command=nightly-report-*"], 4),
])
def test_a_filter_that_matches_needs_no_advice(host, words, cycles):
    for got, notes in answers(host, words):
        assert got == cycles and not any(word in notes for word in ["--", "list", "15 bytes"]), notes


@pytest.mark.parametrize("words", [
    ["--name", "nightly-report-builder"], ["--where", "command=nightly-report-builder"],
    ["--where", "name=nightly-report-b*"], ["--where", "process=nightly?report-builder"]])
def test_a_long_name_is_cut_as_the_kernel_cuts_it(host, words):
    for cycles, notes in answers(host, words):
        assert cycles == 4 and notes.count("first 15 bytes") == 1 and 'report-", and matches' in notes


@pytest.mark.parametrize("words, reason", [
    (["--where", "cgroup=/system.slice"], '--cgroup "/system.slice" adds those below'),
    (["--where", "cgroup=/batch.slice/job/*"], '--cgroup "/batch.slice/job" adds that one'),
    (["--cgroup", "nginx.service"], '--where "cgroup=*/nginx.service"'),
    (["--cgroup", "/system.slice/*"], '--where "cgroup=/system.slice/*"'),
    (["--name", "ng*"], '--where "name=ng*"'), (["--name", "nginx,cron"], "not as a list"),
    (["--where", "command=nginx,cron"], "not as a list"), (["--cgroup", "/a,/b"], "not as a list"),
    (["--where", "command=ng.*"], "regular expression"), (["--name", "/bin/nginx"], 'Try "nginx"'),
    (["--where", "command=*-builder"], "the end of a longer one"), (["--name", "Nginx"], "letter case"),
    (["--where", "command=*g*", "--where", "command=*,*"], "every filter by command"),
])
def test_an_empty_answer_says_why(host, words, reason):
    for cycles, notes in answers(host, words):
        assert cycles == 0 and reason in notes


def test_only_live_totals_point_to_exited_tasks(host):
    assert ["--exited" in notes for _, notes in answers(host, ["--pid", 3])] == [True, True, False, False]
    assert host.cpc("threads", "--pid", 3, "--exited")["notes"] == []


def test_a_core_that_the_host_lacks_gets_a_note(host):
    assert "`cpc cores` lists" in " ".join(host.cpc("cores", "--cpu", 777)["notes"])
    assert "`cpc cores` lists" not in " ".join(host.cpc("cores", "--cpu", "0,777")["notes"])


def test_a_unit_may_be_in_any_letter_case(host):
    assert host.cpc("report", "--unit", "CPU-Time")["rows"] == host.cpc("report", "--unit=cpu-time")["rows"]


def test_a_report_names_every_pid_of_a_list(host):
    assert "process=1 or 4." in " ".join(host.cpc("report", "--pid", "1,4")["notes"])


@pytest.mark.parametrize("name, flags, start", [
    ("bill.html", [], "<!doctype html"), ("BILL.HTM", [], "<!doctype html"), ("bill.json", [], "{"),
    ("bill.html", ["--json"], "{")])
def test_the_name_of_a_report_gives_its_default_format(host, scratch, name, flags, start):
    assert host.run_cpc("report", "--output", scratch / name, *flags).returncode == 0
    assert (scratch / name).read_text().lower().startswith(start)
