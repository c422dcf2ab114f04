"""`cpc report` over histories whose every count is known."""
import contextlib
import csv
import html
import io
import json
import random
import re
import socketserver
import threading
from decimal import Decimal
from fractions import Fraction

import pytest

from harness import as_user, cpc, run_cpc, wait_until
from harness.checks import only
from scenario.local_days import SPRING, ZONE, machine_from, midnights
from scenario.machine import NOON, SECOND, Machine
from scenario.reports import needs_root, shares_file, work

pytestmark = needs_root
DAY = 86400
SLURM_TREE = [("A", 40, None), ("B", 30, "A"), ("C", 10, "A"), ("D", 60, None), ("E", 25, "D"),
              ("F", 35, "D"), ("u1", 1, "B"), ("u2", 1, "C"), ("u3", 1, "C"), ("u4", 1, "E"), ("u5", 1, "F")]


def column(machine, key, *args, **options):
    return {row["account"]: row[key] for row in machine.rows("report", *args, **options)}


def test_slurms_published_example(machine):
    for uid, cycles in {4201: 200, 4202: 250, 4204: 250, 4299: 300}.items():
        work(machine, uid, cycles)
    machine.run("idle", cpu_time=SECOND, cycles=5000)
    machine.cut()
    shares = shares_file(machine, *({"name": name, "shares": count, "parent": parent,
                                     "users": [4200 + int(name[1])] if name[0] == "u" else None}
                                    for name, count, parent in SLURM_TREE))
    rows = machine.rows("report", "--shares", shares)
    assert [row["account"] for row in rows] == [*"A B u1 C u2 u3 D E u4 F u5".split(), "(unmatched)",
                                                "(unattributed)"]
    users = [only(rows, account=f"u{number}") for number in range(1, 6)]
    assert [round(row["factor"], 6) for row in users] == [0.408479, 0.022097, 0.125, 0.5, 0.749154]
    assert [row["entitled"] for row in users] == pytest.approx([0.3, 0.05, 0.05, 0.25, 0.35])
    assert [row["used"] for row in users] == pytest.approx([0.2, 0.25, 0, 0.25, 0])
    only(rows, account="A", charged=450, own=0, parent=None)
    assert only(rows, kind="unmatched", charged=300, factor=None)["used"] == pytest.approx(0.3)
    assert "0.408479" in machine.run_cpc("report", "--shares", shares).stdout

    ranks = column(machine, "factor", "--shares", shares, "--algorithm", "fair-tree")
    assert {name: rank for name, rank in ranks.items() if rank} == {"u5": 1, "u4": 0.8, "u1": 0.6, "u3": 0.4,
                                                                    "u2": 0.2}


def test_shares_follow_charged_counts_and_each_slice_goes_to_one_account():
    with Machine(charged=["cycles"]) as machine:
        work(machine, 4201, 1000, cgroup=b"/web/worker", share=Fraction(1, 2))
        work(machine, 4201, 300, cgroup=b"/website")
        work(machine, 4202, 100)
        machine.run("unattributed", cpu_time=5, cycles=200, share=Fraction(1, 2))
        machine.cut()
        shares = shares_file(machine, {"name": "person", "users": [4201]},
                             {"name": "web", "cgroups": ["/web"]})
        answer = machine.cpc("report", "--shares", shares)
        rows = answer["rows"]
        assert {row["account"]: (row["raw"], row["charged"], round(row["used"], 9)) for row in rows} == {
            "person": (300, 300, 0.3), "web": (1000, 500, 0.5), "(unmatched)": (100, 100, 0.1),
            "(unattributed)": (200, 100, 0.1)}
        assert answer["total"].items() > {"raw": 1600, "charged": 1000, "cost": None, "missing_ns": 0}.items()
        assert column(machine, "entitled") == {"4201": 0.5, "4202": 0.5, "(unattributed)": None}


def test_every_format_names_the_entries_that_match_no_work(machine):
    work(machine, 4201, 100, cgroup=b"/system.slice/nginx.service/worker")
    machine.cut()
    shares = shares_file(machine, {"name": "web", "cgroups": ["/system.slice/ngnix.service"]},
                         {"name": "rest", "cgroups": ["/system.slice"], "users": [4201, 4210]})
    notes = [f'{shares}:{line}: the {entry} of the account "{account}" matches no work in this report.'
             for line, entry, account in [(4, 'cgroup "/system.slice/ngnix.service"', "web"),
                                          (9, "user 4210", "rest")]]
    words = ["report", "--shares", shares]
    assert machine.cpc(*words)["notes"] == machine.cpc(*words, "--step", "1m")["notes"] == notes
    assert machine.run_cpc(*words).stdout.splitlines()[-2:] == notes
    assert machine.run_cpc(*words, format="csv").stderr.splitlines() == [f"cpc: {note}" for note in notes]
    page = html.unescape(machine.run_cpc(*words, format="html").stdout)
    assert [page.count(note) for note in notes] == [1, 1]


def test_a_report_says_when_its_name_was_cut(machine):
    work(machine, 4201, 100, name=b"nightly-report-")
    work(machine, 4202, 20, name=b"nightly-backup")
    machine.cut()
    for name, noted in ("nightly-report-builder", True), ("nightly-report-", False):
        answer = machine.cpc("report", "--name", name)
        assert (answer["total"]["charged"], " ".join(answer["notes"]).count("first 15 bytes")) == (100, noted)


def test_usage_fades_by_its_half_life_and_charges_do_not(machine):
    machine.run("unattributed", cpu_time=5, cycles=4000)
    for uid in [4201, 4202, 4203]:
        work(machine, uid, 1000)
        machine.cut()
        if uid != 4203:
            machine.stop()
            machine.time_ns += (7 * DAY - 10) * SECOND
            machine.start()
    names = ["4201", "4202", "4203", "(unattributed)"]

    def expect(weights, *args):
        rows = machine.rows("report", *args)
        assert [only(rows, account=name)["charged"] for name in names] == [1000, 1000, 1000, 4000]
        used = [only(rows, account=name)["used"] for name in names]
        assert used == pytest.approx([weight / sum(weights) for weight in weights], rel=0.015)

    expect([1, 2, 4, 4])
    expect([1, 1, 1, 4], "--half-life", "none")
    expect([1, 1, 1, 4], "--half-life", "200y")
    expect([0, 0, 1, 0], "--half-life", "1s")
    shares = shares_file(machine, *({"name": name, "users": [name]} for name in names[:3]), half_life="3.5d")
    expect([1, 4, 16, 4], "--shares", shares)
    expect([1, 2, 4, 4], "--shares", shares, "--half-life", "7d")

    noon = NOON // SECOND
    middle = machine.cpc("report", "--since", f"@{noon + DAY}", "--until", f"@{noon + 8 * DAY}")
    assert {row["account"]: row["used"] for row in middle["rows"]} == {"4202": 1, "(unattributed)": 0}
    assert len(middle["gaps"]) == 2 and "in 2 gaps" in middle["notes"][0]


def test_coverage_and_missing_time_are_the_same_in_every_format(machine):
    work(machine, 4201, 100)
    machine.cut(DAY)
    machine.time_ns += 28 * DAY * SECOND
    machine.restart()
    work(machine, 4201, 200)
    machine.cut(DAY)
    answer = machine.cpc("report")
    assert (answer["coverage"], answer["total"]["missing_ns"]) == (1, 28 * DAY * SECOND)
    row = next(csv.DictReader(io.StringIO(machine.run_cpc("report", format="csv").stdout)))
    assert (float(row["coverage"]), int(row["missing_ns"])) == (1, 28 * DAY * SECOND)
    assert list(row)[-7:-3] == ["scaled", "partial", "core_hours", "missing_ns"]
    _, terms, headings, _, _, total, *_ = machine.run_cpc("report").stdout.splitlines()
    assert "coverage 100% of the recorded time" in terms
    assert (headings.split()[-1], total.split()[0], total.split()[-1]) == ("MISSING", "(total)", "28d00h")
    page = " ".join(re.sub("<.*?>", " ", machine.run_cpc("report", format="html").stdout).split())
    assert "300 CPU cycles Missing 28d00h 93.3% of the period" in page
    assert "Coverage 100% of the recorded time" in page and "Total, with 28d00h missing 300" in page

    for format in "table", "html":
        first_day = machine.run_cpc("report", "--until", f"@{NOON // SECOND + DAY}", format=format).stdout
        assert "4201" in first_day and "missing" not in first_day.lower()
    within_gap = ["--since", f"@{NOON // SECOND + 2 * DAY}", "--until", f"@{NOON // SECOND + 5 * DAY}"]
    assert machine.cpc("report", *within_gap)["total"]["missing_ns"] == 3 * DAY * SECOND


def test_unlike_units_are_never_added(machine):
    machine.run(machine.spawn(1, uid=4201), cpu_time=3 * SECOND, cycles=50)
    machine.cut()
    machine.stop()
    machine.events = ["page-faults"]
    machine.start()
    for uid in [4201, 4202]:
        machine.run(machine.spawn(uid, uid=uid), cpu_time=SECOND // 2, page_faults=7)
    machine.cut()

    answer = machine.cpc("report", "--unit", "cpu-cycles", "--price", "1/1")
    assert (answer["unit"], answer["coverage"]) == ("cycles", 0.75)
    only(answer["rows"], uid=4201, charged=50, cost="50.00", partial=["raw", "charged", "cost"])
    only(answer["rows"], uid=4202, charged=None, used=None, factor=None, cost=None)
    table = machine.run_cpc("report").stdout
    assert "Unit: cycles, coverage 75.0%" in table and "50*" in table
    row = next(csv.DictReader(io.StringIO(machine.run_cpc("report", format="csv").stdout)))
    assert (row["unit"], row["coverage"], row["charged"]) == ("cycles", "0.75", "50")
    assert machine.cpc("report", "--since", f"@{NOON // SECOND + 10}")["unit"] == "cpu-time"
    assert column(machine, "charged", "--unit", "page-faults")["4201"] == 7
    refused = machine.run_cpc("report", "--unit", "instructions")
    assert refused.returncode == 1 and "cpu-time" in refused.stderr


def test_costs_add_up_and_each_is_within_a_hundredth(machine):
    chance = random.Random(7)
    cycles = {uid: chance.randrange(2**62) for uid in range(4200, 4260)}
    for uid, count in cycles.items():
        work(machine, uid, count)
        if uid % 3 == 0:
            machine.cut()
    machine.cut()
    everything = sum(cycles.values())
    for price, rate in {"1234.56/total": Fraction("1234.56") / everything,
                        "0.0317/1T": Fraction("0.0317") / 10**12}.items():
        answer = machine.cpc("report", "--unit", "cycles", "--price", price)
        assert answer["total"]["charged"] == everything > 2**64
        assert Fraction(answer["total"]["cost"]) == round(everything * rate, 2)
        assert sum(Decimal(row["cost"]) for row in answer["rows"]) == Decimal(answer["total"]["cost"])
        for uid, count in cycles.items():
            assert abs(Fraction(only(answer["rows"], uid=uid)["cost"]) - count * rate) < Fraction(1, 100)

    shares = shares_file(machine, {"name": "lab", "users": [4200]},
                         {"name": "kid", "parent": "lab", "users": [4201]})
    lab, kid, *rest = machine.rows("report", "--shares", shares, "--price", "999/total")
    assert sum(Decimal(row["cost"]) for row in [lab, kid, *rest]) == 999
    assert Decimal(lab["subtotal"]) == Decimal(lab["cost"]) + Decimal(kid["cost"])
    assert (lab["own"], lab["charged"]) == (cycles[4200], cycles[4200] + cycles[4201])


def test_cgroups_have_readable_names_unless_two_would_share_one(machine):
    for uid, cgroup in enumerate([b"/system.slice/db.service", b"/system.slice/web.service",
                                  b"/other.slice/web.service", b"/user.slice/user-0.slice/session-1.scope"]):
        work(machine, 4200 + uid, 10 - uid, cgroup=cgroup)
    machine.cut()
    rows = machine.rows("report", "--by", "cgroup")
    assert [row["account"] for row in rows] == [
        "db.service", "/system.slice/web.service", "/other.slice/web.service", "root: session-1.scope",
        "(unattributed)"]
    assert rows[0]["cgroup"] == "/system.slice/db.service"


def test_folded_commands_are_a_row_without_a_share():
    with Machine("--keep-intervals", "20s", "--keep-minutes", "3m") as machine:
        for pid in range(1, 701):
            machine.run(machine.spawn(pid, b"job-%d" % pid), cpu_time=pid, cycles=1)
        for _ in range(4):
            machine.cut(1800)
        wait_until(lambda: machine.rows("report", "--by", "command")[-2]["kind"] == "other", "the fold")
        answer = machine.cpc("report", "--by", "command")
        assert only(answer["rows"], kind="other", entitled=None)["charged"] == 700 - (len(answer["rows"]) - 2)
        assert sum(row["used"] for row in answer["rows"]) == pytest.approx(1)
        assert any("folded" in note for note in answer["notes"])


def test_an_ordinary_user_gets_no_share_worked_out_from_a_part(machine):
    work(machine, 4201, 100)
    work(machine, 4202, 900)
    machine.cut()
    user = {"wrapper": as_user(4201)}
    (row,) = machine.rows("report", "--unit", "cycles", "--price", "0.5/1", **user)
    only([row], uid=4201, charged=100, cost="50.00", entitled=None, used=None, factor=None)
    assert "only your own" in machine.run_cpc("report", format="html", **user).stdout
    for args in [["--shares", shares_file(machine, {"name": "a", "users": [4202]})], ["--price", "5/total"]]:
        refused = machine.run_cpc("report", *args, **user)
        assert (refused.returncode, refused.stdout) == (1, "") and "group cpc" in refused.stderr


def test_a_period_without_rollups_is_unknown_and_not_zero(machine):
    shares = shares_file(machine, {"name": "a", "users": [4201]})
    answer = machine.cpc("report", "--shares", shares)
    only(answer["rows"], account="a", entitled=1, charged=None, used=None, factor=None)
    assert answer["coverage"] == 0 and answer["total"]["charged"] is None
    assert "Nothing was recorded" in machine.run_cpc("report", format="html").stdout


def test_mistakes_are_refused_with_their_cause(machine):
    shares = shares_file(machine, {"name": "a"}, {"name": "b", "users": [-1]})
    for args, status, cause in [(["--shares", shares], 1, f"{shares}:7: "),
                                (["--shares", "/absent"], 1, "ENOENT"),
                                (["--price", "5/1h"], 2, "--unit"), (["--price", "5"], 2, "1200/total"),
                                (["--half-life", "0"], 2, "none"),
                                (["--since", "1m", "--until", "2m"], 2, "--until")]:
        done = machine.run_cpc("report", *args)
        assert (done.returncode, done.stdout) == (status, "") and cause in done.stderr, args


@contextlib.contextmanager
def with_row_limit(machine, most):
    """A socket in front of the daemon's that has a far lower limit. Gives it and a list of its refusals."""
    refusals = []

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            while message := self.request.recv(65536):
                call = json.loads(message[:-1])
                with machine.connect() as connection:
                    reply = {"parameters": connection.call(call["method"], **call["parameters"])}
                if len(reply["parameters"]["answer"]["rows"]) > most:
                    refusals.append(call)
                    reply = {"error": "io.cpc.Counters.LimitExceeded",
                             "parameters": {"message": "too many rows"}}
                self.request.sendall(json.dumps(reply).encode() + b"\0")

    with socketserver.UnixStreamServer(str(machine.directory / f"relay-{most}"), Relay) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server.server_address, refusals
        server.shutdown()


def test_a_period_with_too_many_rows_is_read_in_parts(machine):
    for day in range(9):
        for job in range(3):
            work(machine, 4200, 100 + 10 * day + job, name=b"job-%d" % (2 * day + job))
        machine.run("unattributed", cpu_time=1, cycles=day)
        machine.cut(DAY)
    whole = machine.cpc("report", "--by", "command")
    with with_row_limit(machine, 5) as (socket, refusals):
        parts = cpc("report", "--by", "command", socket=socket)
    assert refusals
    assert parts["total"] == whole["total"] and parts["notes"] == whole["notes"]
    for key in ["charged", "used"]:
        assert [row[key] for row in parts["rows"]] == pytest.approx([row[key] for row in whole["rows"]])
    with with_row_limit(machine, 2) as (socket, _):
        assert "too many rows" in run_cpc("report", "--by", "command", socket=socket).stderr


@pytest.mark.parametrize("client_zone", [ZONE, "UTC"])
def test_local_days_are_the_same_when_read_in_parts(client_zone, monkeypatch):
    monkeypatch.setenv("TZ", client_zone)
    edges = midnights(SPRING)
    with machine_from(edges[0]) as machine:
        for hour in range((edges[-1] - edges[0]) // 3600):
            work(machine, 4201 + hour // 12 % 2, 100)
            machine.cut(3600)
        words = ["report", "--step", "1d", "--half-life", "6h"]
        whole = machine.rows(*words)
        with with_row_limit(machine, 4) as (socket, refusals):
            parts = cpc(*words, socket=socket)["rows"]
    assert refusals and sorted({row["step"]["end_ns"] // SECOND for row in parts}) == edges[1:]
    for key in ["charged", "used"]:
        assert [row[key] for row in parts] == pytest.approx([row[key] for row in whole])
    if client_zone == ZONE:
        assert {call["parameters"]["until_ns"] // SECOND for call in refusals} <= set(edges)
