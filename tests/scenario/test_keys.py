"""Several keys, depth, patterns, limits and steps, through `cpc history` and `cpc report`."""
import csv
import io
import json
from decimal import Decimal

import pytest

from harness.checks import only
from scenario.machine import NOON, SECOND, Machine
from scenario.reports import needs_root, shares_file
from scenario.slices import check_every_query, expected, play

pytestmark = needs_root


@pytest.fixture(scope="module")
def played():
    with Machine() as machine:
        yield machine, play(machine)


def test_any_keys_depth_filter_and_limit_give_the_true_rows(played):
    machine, slices = played
    check_every_query(machine.cpc, slices)


def test_live_listings_take_the_same_filters(played):
    machine, slices = played
    answer = machine.cpc("processes", "--where", "command=cc*s", "--where", "cgroup=/system.slice/*",
                         "--limit", 1)
    want = [cycles for keys, cycles in slices
            if keys["command"] == b"cc1plus" and b"system" in keys["cgroup"]]
    assert [row["counts"]["cycles"] for row in answer["rows"] + answer["rest"]] == [want[-1], sum(want[:-1])]


def test_a_limit_changes_no_figure_of_a_report(played):
    machine, _ = played
    for algorithm in "classic", "fair-tree":
        words = ["report", "--by", "user,cgroup", "--price", "1000/total", "--algorithm", algorithm]
        whole, top = machine.cpc(*words), machine.cpc(*words, "--limit", 3)
        assert top["rows"][:3] == whole["rows"][:3] and top["total"] == whole["total"]
        assert sum(Decimal(row["cost"]) for row in top["rows"]) == 1000
        assert only(top["rows"], kind="other")["used"] == pytest.approx(
            sum(row["used"] for row in whole["rows"][3:]))


def test_a_limit_keeps_the_parents_of_the_accounts_that_it_shows(played):
    machine, slices = played
    shares = shares_file(machine, {"name": "lab"}, {"name": "first", "parent": "lab", "users": [4201]},
                         {"name": "second", "parent": "lab", "users": [4202]},
                         {"name": "admin", "users": [0]})
    rows = machine.rows("report", "--shares", shares, "--limit", 1)
    by_user = {user: cycles for (user,), cycles in expected(slices, "user", None, bool)}
    assert {row["account"]: row["own"] for row in rows if row["own"]} == {
        "second": by_user[b"4202"], "(other)": by_user[b"4201"] + by_user[b"0"]}
    assert only(rows, account="lab")["charged"] == by_user[b"4201"] + by_user[b"4202"]


def test_a_report_in_steps_divides_one_price(played):
    machine, slices = played
    rows = machine.rows("report", "--step", "1m", "--price", "10/total", "--where", "user=4201")
    half = sum(cycles for keys, cycles in slices if keys["user"] == b"4201") // 2
    assert [(row["step"]["end_ns"] - NOON, row["raw"], row["cost"]) for row in rows] == [
        (60 * SECOND, half, "5.00"), (120 * SECOND, half, "5.00")]


def test_a_report_names_its_filters_however_they_were_spaced(played):
    machine, _ = played
    plain = machine.cpc("report", "--where", "command=cc*", "--cgroup", "/system.slice")
    assert plain["rows"] and "cgroup=/system.slice or below and command=cc*." in " ".join(plain["notes"])
    assert machine.cpc("report", "--where", " command == cc* ", "--cgroup", "system.slice/") == plain


def test_csv_and_tables_have_a_column_for_each_key(played):
    machine, slices = played
    want = expected(slices, "command,cgroup", 1, bool)
    for command, column in ("history", "cycles"), ("report", "raw"):
        words = [command, "--by", "command, cgroup", "--depth", 1, "--limit", 1]
        rows = list(csv.DictReader(io.StringIO(machine.run_cpc(*words, format="csv").stdout)))
        assert (rows[0]["command"], rows[0]["cgroup"], int(rows[0][column])) == ("cc1plus", "/odd",
                                                                                 want[0][1])
        table = machine.run_cpc(*words).stdout
        assert all(word in table for word in ["COMMAND", "CGROUP", "cc1plus", "/odd", "(other)"]), table


def test_a_report_that_fails_leaves_its_file_alone(played):
    machine, _ = played
    path = machine.directory / "bill.json"
    assert machine.run_cpc("report", "--output", path, format="json").stdout == ""
    assert json.loads(path.read_text()) == machine.cpc("report")
    assert machine.run_cpc("report", "--output", path, "--unit", "absent").returncode == 1
    assert json.loads(path.read_text()) == machine.cpc("report")


@pytest.mark.parametrize("words, cause", [
    (["--by", "user,cgrop"], 'Did you mean "cgroup"?'),
    (["--by", "user", "--depth", "1"], "not by cgroup"),
    (["--by", "user,core"], "not for each task on each core"),
    (["--by", "host"], "--fleet"),
    (["--where", "cgroup"], "KEY=PATTERN"),
    (["--where", "user != root"], "there is no !="),
    (["--where", "command=~nginx"], "there is no =~"),
    (["--where", "usr=root"], 'Did you mean "user"?'),
    (["--where", "user=no-such-user"], "no-such-user"),
    (["--where", "cgroup=" + "*a" * 600], "1024 bytes"),
])
def test_a_wrong_key_or_filter_is_refused_with_its_cause(played, words, cause):
    for command in "history", "report":
        done = played[0].run_cpc(command, *words)
        assert done.returncode == 2 and cause in done.stderr, done.stderr
