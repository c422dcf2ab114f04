"""What `cpc why` makes of known waits."""
import contextlib
import csv
import io
import sqlite3

import pytest

from harness import as_user, cpc_command
from harness.causes import parts_of_wait
from harness.checks import only
from harness.kubelet import Pod, name_pods
from harness.metrics import page_of
from harness.terminal import Terminal
from scenario.machine import DAY, NOON, SECOND, Machine
from scenario.reports import needs_root

MS = 10**6
EVER = ["--since", f"@{NOON // SECOND}"]
API = ["--where", "unit=api.service"]
PARTS = {"gzip": 3330 * MS, "cron": 270 * MS, "own": 500 * MS, "throttled": 300 * MS, "unknown": 100 * MS}


def slow_api(machine, **counts):
    api = machine.spawn(10, b"api", uid=4201, cgroup=b"/system.slice/api.service")
    helper = machine.spawn(11, b"helper", uid=4201, cgroup=b"/system.slice/api.service")
    gzip = machine.spawn(20, b"gzip", uid=0, cgroup=b"/system.slice/batch.service")
    cron = machine.spawn(30, b"cron", uid=4201, cgroup=b"/system.slice/cron.service")
    machine.run(api, cpu_time=1500 * MS, interrupt_time=40 * MS, steal_time=20 * MS, **counts)
    for other in helper, gzip, cron:
        machine.run(other, cpu_time=1)
    for _ in range(333):
        machine.wait(api, 10 * MS, gzip)
    for ms, cause in (270, cron), (200, helper), (300, "own"), (300, "throttled"), (100, None):
        machine.wait(api, ms * MS, cause)
    machine.wait(gzip, SECOND, api)
    return api


def why(machine, *words, **options):
    return machine.cpc("why", *EVER, *words, **options)


def test_a_sentence_comes_first_and_then_the_causes_by_size(machine):
    slow_api(machine)
    machine.cut()
    lines = machine.run_cpc("why", *EVER, *API).stdout.splitlines()
    assert lines[0] == ("api.service was ready to run for 6.00s and waited for 4.50s of it; "
                        "74% of that behind gzip in batch.service.")
    assert lines[1] == "The longest wait was 300ms, and 99% took 268ms or less."
    answer = why(machine, *API)
    assert [(row["cause"], row["time_ns"] // MS) for row in answer["rows"]] == [
        ("neighbour", 3330), ("own", 500), ("throttled", 300), ("neighbour", 270), ("unknown", 100),
        ("interrupts", 40), ("steal", 20)]
    assert parts_of_wait(answer) == PARTS
    rows = csv.DictReader(io.StringIO(machine.run_cpc("why", *EVER, *API, format="csv").stdout))
    assert only(list(rows), command="gzip")["cgroup"] == "/system.slice/batch.service"


def test_neighbours_go_by_any_key_and_own_follows_the_filter(machine):
    slow_api(machine)
    machine.label("/system.slice/batch.service", "team=data")
    machine.cut()
    assert parts_of_wait(why(machine, *API, "--by", "unit"), "unit")["batch.service"] == PARTS["gzip"]
    assert parts_of_wait(why(machine, *API, "--by", "label:team"), "label:team")["data"] == PARTS["gzip"]
    assert parts_of_wait(why(machine, *API, "--limit", 1))["(1 more)"] == PARTS["cron"]
    for words in ["--pid", 10], ["--tid", 10], ["--name", "api"]:
        assert parts_of_wait(why(machine, *words)) == {**PARTS, "own": 300 * MS, "helper": 200 * MS}
    assert parts_of_wait(why(machine, "--uid", 4201))["own"] == PARTS["own"] + PARTS["cron"]
    assert "did not run" in why(machine, "--name", "nobody")["summary"]


def test_without_a_filter_the_victims_are_listed(machine):
    slow_api(machine)
    machine.cut()
    assert [(row["unit"], row["wait_ns"], row["time_ns"], row["neighbour"], row["longest_ns"])
            for row in why(machine, "--by", "unit")["rows"]] == [
        ("api.service", 4500 * MS, PARTS["gzip"], "gzip in batch.service", 300 * MS),
        ("batch.service", SECOND, SECOND, "api in api.service", SECOND)]


def test_work_that_is_not_stored_yet_counts_once():
    with Machine("--interval", "1h") as machine:
        machine.wait(machine.spawn(10, b"api"), SECOND, machine.spawn(20, b"gzip"))
        machine.cut(wait=False)
        assert machine.rollups() == 0 and parts_of_wait(why(machine, "--name", "api")) == {"gzip": SECOND}
        machine.restart()
        assert parts_of_wait(why(machine, "--name", "api")) == {"gzip": SECOND}


def test_causes_last_through_every_tier(machine):
    api = slow_api(machine)
    machine.cut()
    machine.wait(api, 50 * MS, "throttled")
    machine.cut(1800)
    machine.age(60 * DAY)
    answer = why(machine, "--cgroup", "/system.slice")
    assert (answer["wait_ns"], answer["longest_ns"]) == (5550 * MS, SECOND)
    assert parts_of_wait(answer)["throttled"] == 350 * MS
    assert parts_of_wait(why(machine, "--uid", 4201))["gzip"] == PARTS["gzip"]


def test_a_pod_that_is_named_late_is_blamed_by_name(machine):
    pod = Pod("shop", "cart")
    api = machine.spawn(10, b"api", cgroup=b"/api")
    cart = machine.spawn(20, b"node", cgroup=pod.cgroup.encode())
    machine.run(cart, cpu_time=SECOND)
    machine.wait(api, SECOND, cart)
    machine.exit(cart)
    machine.cut()
    name_pods(machine, [pod])
    for _ in range(2):
        answer = why(machine, "--name", "api", "--by", "namespace")
        assert parts_of_wait(answer, "namespace") == {"shop": SECOND}
        machine.cut(120)
        machine.restart()


@pytest.mark.parametrize("uid, cgroups", [(4300, 50), (4201, 1)])
def test_a_crowd_takes_a_fifth_of_the_disk_and_none_of_a_quiet_tenants_causes(machine, uid, cgroups):
    for _ in range(12):
        slow_api(machine)
        crowd = [machine.spawn(1000 + job, b"job%d" % job, uid=uid, cgroup=b"/crowd/%d" % (job % cgroups))
                 for job in range(400)]
        for number, thread in enumerate(crowd):
            machine.run(thread, cpu_time=MS)
            for step in range(1, 16):
                machine.wait(thread, SECOND, crowd[(number + step) % len(crowd)])
        machine.cut()
    answer = why(machine, *API)
    assert parts_of_wait(answer) == {name: 12 * ns for name, ns in PARTS.items()}
    assert (answer["longest_ns"], answer["notes"]) == (300 * MS, [])
    pages = "SELECT sum(pgsize) FROM dbstat WHERE name {} IN ('waiter', 'blame')"
    usage = "SELECT sum(pgsize) FROM dbstat WHERE name LIKE '%_usage' OR name = 'pack'"
    assert 20_000 < machine.stored(pages.format("")) <= machine.stored(usage) / 5
    answer = why(machine, "--cgroup", "/crowd")
    assert parts_of_wait(answer)["unknown"] > 0 and answer["p99_ns"] is None
    assert any("only those of the largest" in note for note in answer["notes"])


def test_holders_past_the_largest_are_other(machine):
    api = machine.spawn(10, b"api")
    for number in range(1000):
        machine.wait(api, (5000 if number == 500 else 1) * MS, machine.spawn(100 + number, b"job%d" % number))
    machine.cut()
    assert parts_of_wait(why(machine, "--name", "api")) == {"job500": 5000 * MS, "(other) in /": 999 * MS}


def test_a_units_many_small_commands_stay_its_own(machine):
    make, *tools = (machine.spawn(100 + tool, b"tool%d" % tool, cgroup=b"/ci.service") for tool in range(200))
    for tool in tools:
        machine.run(tool, cpu_time=1)
        machine.wait(make, MS, tool)
    machine.cut()
    assert parts_of_wait(why(machine, "--where", "unit=ci.service")) == {"own": 199 * MS}


def test_a_neighbour_with_a_long_path_costs_only_its_own_name(machine):
    api = slow_api(machine)
    machine.wait(api, SECOND, machine.spawn(40, b"deep", cgroup=b"/long" * 400))
    machine.cut()
    parts = parts_of_wait(why(machine, *API))
    assert {name: parts[name] for name in PARTS} == PARTS


def test_a_damaged_row_is_of_unknown_cause(machine):
    slow_api(machine)
    machine.cut()
    machine.stop()
    with contextlib.closing(sqlite3.connect(machine.database)) as database, database:
        database.execute("UPDATE blame SET ns = ns - 1")
    machine.start()
    answer = why(machine, "--name", "api")
    assert parts_of_wait(answer) == {"unknown": 4500 * MS} and answer["longest_ns"] is None


@needs_root
def test_an_ordinary_user_sees_only_their_own_neighbours(machine):
    slow_api(machine)
    machine.cut()
    parts = dict(PARTS, **{"another user": PARTS["gzip"]})
    del parts["gzip"]
    assert parts_of_wait(why(machine, *API, wrapper=as_user(4201))) == parts
    with machine.connect(4201) as connection:
        for method in "GetWaits", "GetCauses":
            reply = str(connection.call(method, by="user,cgroup,command"))
            assert "cron" in reply or method == "GetWaits"
            assert "gzip" not in reply and "batch" not in reply and "'uid': 0" not in reply
    assert why(machine, "--name", "gzip", wrapper=as_user(4201))["rows"] == []


@needs_root
def test_another_users_service_is_not_said_to_have_been_idle(machine):
    slow_api(machine)
    machine.cut()
    hidden, absent = (why(machine, "--where", f"unit={name}.service", wrapper=as_user(4202))["summary"]
                      for name in ("api", "xyz"))
    assert hidden.startswith("api.service did not run as your user") and "group cpc" in hidden
    assert absent == hidden.replace("api", "xyz")
    assert why(machine, "--where", "unit=xyz.service")["summary"] == "xyz.service did not run in this period."


def test_a_service_is_not_said_to_have_been_idle_while_nothing_was_recorded(machine):
    slow_api(machine)
    machine.cut()
    past, future = (machine.cpc("why", *API, "--since", f"{year}-01-01", "--until", f"{year}-01-02")
                    for year in (2001, 2101))
    assert past["summary"] == "Nothing is known of this period."
    assert future["summary"] == "This period is still to come."


def test_rates_stand_beside_those_of_the_day_before():
    with Machine(events=["cycles", "instructions", "cache-misses"]) as machine:
        before = machine.spawn(5, b"api", uid=4201, cgroup=b"/system.slice/api.service")
        machine.run(before, cpu_time=SECOND, cycles=3 * SECOND, instructions=6 * SECOND, cache_misses=6 * MS)
        machine.cut(60)
        slow_api(machine, cycles=2960 * MS, instructions=1480 * MS, cache_misses=14_800_000)
        machine.cut()
        for words in API, ["--pid", 10]:
            rates = machine.cpc("why", "--since", f"@{NOON // SECOND + 60}", *words)["rates"]
            assert {name: [rate["now"], rate["before"]] for name, rate in rates.items()} == {
                "ipc": [0.5, 2], "mpki": [10, 1], "ghz": [pytest.approx(2), 3]}


def test_a_command_cannot_pose_as_a_cause(machine):
    machine.wait(machine.spawn(10, b"api"), SECOND, machine.spawn(20, b"its own threads"))
    machine.cut()
    assert why(machine, "--name", "api")["summary"].endswith('behind "its own threads".')


def test_hostile_names_stay_text(machine):
    hostile = machine.spawn(20, b"\x1b[2J\n\xff", cgroup=b"/\x1b]0;x\x07")
    machine.run(hostile, cpu_time=1)
    machine.wait(machine.spawn(10, b"api"), SECOND, hostile)
    machine.wait(hostile, 2 * SECOND, "own")
    machine.cut()
    for words in [], ["--name", "api"], ["--pid", 20]:
        text = machine.run_cpc("why", *EVER, *words).stdout
        assert "\\x1b[2J" in text and "\x1b" not in text and "\x07" not in text
    assert bytes.fromhex(why(machine, "--name", "api")["rows"][0]["command_hex"]) == hostile.name


@pytest.mark.parametrize("words, cause", [
    (["--by", "thread"], "for each process"), (["--by", "core"], "for each process"),
    (["--pid", 1, "--by", "process"], "user, cgroup and command"), (["--name", "api", "true"], "no filter")])
def test_a_question_that_has_no_answer_is_wrong_usage(machine, words, cause):
    done = machine.run_cpc("why", *words)
    assert done.returncode == 2 and cause in done.stderr


def test_top_opens_the_causes_of_a_row_in_a_replay(machine):
    api = slow_api(machine)
    machine.cut()
    machine.wait(api, SECOND, "throttled")
    machine.cut()
    with Terminal(machine.directory, 80, 24) as terminal:
        terminal.start(cpc_command("top", "--view", "units", "--at", EVER[1], socket=machine.socket))
        assert "%WAIT" in terminal.wait_for("api.service")
        terminal.press("w")
        assert "waited for 4.50s" in terminal.wait_for("gzip in batch.service")
        terminal.press("Escape")
        terminal.wait_for("REPLAY")


@needs_root
def test_metrics_have_the_last_minutes_causes(machine):
    slow_api(machine)
    machine.cut(50)
    page = page_of(machine)
    assert {cause: float(page.value("cpc_cgroup_waiting_threads", unit="api.service", cause=cause))
            for cause in ["neighbour", "own", "throttled", "unknown"]} == pytest.approx(
        {"neighbour": 3.6 / 50, "own": 0.5 / 50, "throttled": 0.3 / 50, "unknown": 0.1 / 50})
    assert page.value("cpc_cgroup_longest_wait_seconds", unit="api.service") * 10 == 3
