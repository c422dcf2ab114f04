"""Shares by pattern, and what a report gives to those who pay."""
import csv
import grp
import io
import pwd
import socket

import pytest

from harness import as_user
from harness.checks import only
from harness.kubelet import Pod, name_pods
from scenario.machine import DAY, SECOND, Machine
from scenario.reports import needs_root, shares_file

pytestmark = needs_root

HOUR = 3600 * SECOND


def charges(machine, *accounts):
    rows = machine.rows("report", "--shares", shares_file(machine, *accounts))
    return {row["account"]: row["own"] for row in rows if row["own"]}


def test_work_goes_to_the_strongest_entry_that_fits(machine):
    user = pwd.getpwuid(1)
    machine.job("/system.slice/web.service", 1, uid=1)
    machine.label("/system.slice", "team=search")
    machine.cut()
    accounts = [
        {"name": "first", "match": ["namespace=none", "label:team=s*"]},
        {"name": "second", "match": [["unit=web.service", "command=work"]]},
        {"name": "deep", "cgroups": ["/system.slice/web.service"]},
        {"name": "shallow", "cgroups": ["/system.slice"]},
        {"name": "user", "users": [user.pw_name]},
        {"name": "narrow", "users": ["1-2"]},
        {"name": "wide", "users": ["0-999"]},
        {"name": "group", "groups": [grp.getgrgid(user.pw_gid).gr_name]},
        {"name": "rest", "cgroups": ["/"]}]
    never = {"name": "never", "match": [["label:team=search", "unit=db.service"]], "users": ["2-3"]}
    for start, strongest in enumerate(accounts):
        # Only matches go by their order in the file.
        order = accounts[start:2] + accounts[:max(start, 2) - 1:-1]
        assert charges(machine, never, *order) == {strongest["name"]: 1}


def test_a_user_who_has_left_and_entries_that_match_nothing_are_notes(machine):
    machine.job("/", 1, uid=4201)
    machine.cut()
    shares = shares_file(machine, {"name": "a", "users": ["no-such-user", 4201], "groups": ["no-such-group"],
                                   "match": ["namespace=shpo"]})
    answer = machine.cpc("report", "--shares", shares)
    assert only(answer["rows"], account="a")["charged"] == 1
    for entry in '"no-such-user" of the account "a" does not exist', '"no-such-group"', '"namespace=shpo"':
        assert sum(entry in note for note in answer["notes"]) == 1


@pytest.mark.parametrize("entry, cause", [
    ({"match": ["namespace"]}, "not KEY=PATTERN"), ({"match": ["namespace!=a"]}, "not KEY=PATTERN"),
    ({"match": ["namspace=a"]}, 'Did you mean "namespace"'), ({"match": ["thread=1"]}, "cannot go by"),
    ({"match": [[]]}, "empty"), ({"match": [" Namespace = shop"]}, "line 4 gives it"),
    ({"users": ["9-1"]}, "lower one")])
def test_a_mistake_is_refused_with_its_line(machine, entry, cause):
    shares = shares_file(machine, {"name": "a", "match": ["namespace=shop"]}, {"name": "b", **entry})
    done = machine.run_cpc("report", "--shares", shares)
    assert done.returncode == 1 and "shares.toml:8: " in done.stderr and cause in done.stderr


def test_folded_work_is_never_given_to_a_weaker_entry_nor_spread_over_others(machine):
    pods = [Pod("shop" if number % 4 else "search", f"etl-{number}") for number in range(400)]
    for number, pod in enumerate(pods):
        machine.job(pod.cgroup, 1)
        machine.job(f"/system.slice/backup@{number}.service", 10)
        machine.job(f"/system.slice/run-r{number}.scope", 100)
    machine.cut()
    name_pods(machine, pods)
    shares = shares_file(
        machine, {"name": "web", "match": ["unit=nginx.service", "unit=php@*"]},
        {"name": "backup", "match": ["unit=backup@*"]}, {"name": "search", "match": ["namespace=search"]},
        {"name": "data", "match": ["pod=etl-*"]}, {"name": "rest", "cgroups": ["/"]})

    def bill():
        answer = machine.cpc("report", "--shares", shares, "--spread", "nobody")
        return {row["account"]: row["billed"] for row in answer["rows"] if row["billed"]}, answer["notes"]
    exact = {"backup": 4000, "search": 100, "rest": 40_000}
    assert bill()[0] == exact | {"data": 300}
    machine.age(40 * DAY)
    billed, notes = bill()
    assert billed.pop("data", 0) + billed.pop("(other)") == 300 and billed == exact
    assert sum("cannot tell" in note for note in notes) == 1 and any('"pod=etl-*"' in note for note in notes)


def test_pods_of_one_name_in_two_namespaces_are_two_parties(machine):
    pods = [Pod("shop", "db-0"), Pod("rival", "db-0")]
    for cycles, pod in enumerate(pods, 1):
        machine.job(pod.cgroup, cycles)
    machine.cut()
    name_pods(machine, pods)
    assert {(row["namespace"], row["pod"]): row["counts"]["cycles"]
            for row in machine.rows("history", "--by", "pod")} == {("shop", "db-0"): 1, ("rival", "db-0"): 2}
    assert only(machine.rows("report", "--by", "pod"), namespace="shop", pod="db-0")["charged"] == 1
    assert "db-0 in rival" in machine.run_cpc("report", "--by", "pod").stdout
    assert "several owners" in machine.run_cpc("report", "--by", "pod", "--only", "db-0").stderr
    page = machine.run_cpc("report", "--by", "namespace,pod", "--only", "shop,db-0", format="html").stdout
    assert "db-0" in page and "rival" not in page


@pytest.fixture
def month(machine):
    """Of ten core-hours, shop has used one, search three and the system two."""
    pods = [Pod("shop", "till", "cashier"), Pod("search", "crawler", "spider")]
    for pod, hours, name in zip(pods, [1, 3], [b"ring-up", b"fetch"]):
        machine.job(pod.cgroup, hours * 1000, hours * HOUR, name=name, uid=4200 + hours)
    machine.job("/system.slice/backup.service", 2000, 2 * HOUR, name=b"restic")
    machine.run("idle", 1, cpu_time=4 * HOUR)
    machine.cut(5 * 3600)
    name_pods(machine, pods)
    return machine


@pytest.mark.parametrize("spread, hours, costs", [
    (None, None, ["3.00", "1.00", "2.00"]), ("nobody", [4.5, 1.5, 0], ["4.50", "1.50", "0.00"]),
    ("idle", [6, 2, 2], ["6.00", "2.00", "2.00"]), ("all", [7.5, 2.5, 0], ["7.50", "2.50", "0.00"])])
def test_idle_time_and_nobodys_work_are_spread_in_proportion(month, spread, hours, costs):
    flags = ["--by", "namespace", *(["--spread", spread] if spread else [])]
    for price in ["--unit", "cpu-time", "--price", "1/1h"], ["--unit", "cycles", "--price", "1/1k"]:
        answer = month.cpc("report", *flags, *price)
        rows = answer["rows"][:3]
        assert [(row["namespace"], row["core_hours"]) for row in rows] == [
            ("search", 3), ("shop", 1), (None, 2)]
        assert [row["cost"] for row in rows] == costs
        assert [row.get("billed_core_hours") for row in rows] == (hours or [None] * 3)
        assert (answer["total"]["core_hours"], float(answer["total"]["cost"])) == (6, sum(map(float, costs)))


def test_idle_time_is_that_of_whole_cores():
    siblings = {f"devices/system/cpu/cpu{cpu}/topology/thread_siblings_list": "0,1" for cpu in (0, 1)}
    with Machine(sysfs=siblings, charged=["cpu-time", "cycles"]) as machine:
        machine.job("/", 1, HOUR)
        machine.run("idle", 0, cpu_time=2 * HOUR)
        machine.run("idle", 1, cpu_time=3 * HOUR)
        machine.cut(3 * 3600)
        assert machine.cpc("report", "--spread", "idle")["total"]["billed_core_hours"] == 3


def test_only_those_who_see_all_work_can_spread(month):
    assert "filter" in month.run_cpc("report", "--spread", "all", "--where", "namespace=shop").stderr
    assert "only your own" in month.run_cpc("report", "--spread", "all", wrapper=as_user(4201)).stderr


def test_each_row_of_the_csv_says_of_which_host_and_period_it_is(month, monkeypatch):
    monkeypatch.setenv("TZ", "UTC-1")
    for key in "namespace", "unit":
        header, *rows = csv.reader(io.StringIO(month.run_cpc("report", "--by", key, format="csv").stdout))
        assert len(set(header)) == len(header)
        assert {tuple(row[header.index(name)] for name in ["host", "period_start", "period_end"])
                for row in rows} == {
            (socket.gethostname(), "2026-12-01T13:00:00+01:00", "2026-12-01T18:00:00+01:00")}


def test_entitlement_and_factors_are_shown_with_shares(month):
    shares = shares_file(month, {"name": "a", "cgroups": ["/"]})
    for format in "table", "html":
        for flags in [], ["--shares", shares]:
            text = month.run_cpc("report", *flags, format=format).stdout.lower()
            assert ("entitled" in text) == ("factor" in text) == bool(flags) and "core-hours" in text


@pytest.mark.parametrize("aged", [False, True])
@pytest.mark.parametrize("by_account", [False, True])
def test_one_teams_report_has_its_figures_and_nobody_elses_names(month, by_account, aged):
    if aged:
        month.age(40 * DAY)
    shares = shares_file(
        month, {"name": "division"}, {"name": "shop", "parent": "division", "match": ["namespace=shop"]},
        {"name": "search", "parent": "division", "match": ["namespace=search"], "users": ["departed"]})
    flags = [*(["--shares", shares] if by_account else ["--by", "namespace"]), "--price", "100/total",
             "--spread", "all"]
    answer = month.cpc("report", *flags, "--only", "shop")
    whole = only(month.rows("report", *flags), account="shop")
    assert answer["rows"] == [whole | ({"parent": None} if by_account else {})]
    assert (answer["total"]["cost"], answer["total"]["raw"]) == ("25.00", 1000)
    for format in "table", "json", "csv", "html":
        done = month.run_cpc("report", *flags, "--only", "shop", format=format)
        for name in "search", "crawler", "fetch", "4203", "backup", "restic", "division", "departed":
            assert name not in done.stdout + done.stderr
    assert "ring-up" in done.stdout and "shop/till: cashier" in done.stdout and "25.00" in done.stdout
    assert ("against a share of" in done.stdout) == by_account
    assert "No account" not in done.stdout and "Furthest" not in done.stdout
    assert month.run_cpc("report", *flags, "--only", "shpo").returncode == 1
