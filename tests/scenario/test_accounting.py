"""Known slices in, known totals out."""
from harness.checks import assert_balanced, only
from scenario.machine import SECOND, Machine


def busy_host(machine):
    web = machine.spawn(100, b"web", uid=33, cgroup=b"/system.slice/web.service")
    worker = machine.spawn(101, b"worker", within=web, uid=33, cgroup=b"/system.slice/web.service")
    shell = machine.spawn(200, b"sh", uid=1000, cgroup=b"/user.slice")
    machine.run(web, 0, cpu_time=1, cycles=100)
    machine.run(worker, 1, cpu_time=2, cycles=20)
    machine.run(shell, 1, cpu_time=3, cycles=3)
    machine.run("idle", 0, cpu_time=4, cycles=4000)
    return web, worker, shell


def test_each_grouping_sums_the_same_slices(machine):
    busy_host(machine)
    machine.cut()
    for command in [["threads"], ["history", "--by", "thread"]]:
        assert machine.totals("tid", *command) == {100: 100, 101: 20, 200: 3}
    for command in [["processes"], ["history", "--by", "process"]]:
        assert machine.totals("pid", *command) == {100: 120, 200: 3}
    for command in [["cores"], ["history", "--by", "core"]]:
        assert machine.totals("cpu", *command) == {0: 100, 1: 23}
        assert only(machine.rows(*command), cpu=0)["idle"]["cycles"] == 4000
    expected = {"user": ("uid", {33: 120, 1000: 3}), "command": ("name", {"web": 120, "sh": 3}),
                "cgroup": ("cgroup", {"/system.slice/web.service": 120, "/user.slice": 3})}
    for by, (key, totals) in expected.items():
        assert machine.totals(key, "history", "--by", by) == totals
        with machine.connect() as connection:
            rows = connection.call("GetTotals", by=by)["answer"]["rows"]
        assert {row[key]: row["counts"][3] for row in rows} == totals
    assert machine.cpc("status")["books"]["cycles"] == {"cores": 4123, "threads": 123, "idle": 4000,
                                                        "unattributed": 0}


def test_dropping_one_exit_record_makes_the_books_fail(machine):
    _, worker, _ = busy_host(machine)
    machine.cut()
    assert_balanced(machine.cpc("status")["books"])
    machine.run(worker, cpu_time=1, cycles=7)
    machine.exit(worker)
    machine.lose(worker)
    machine.cut()
    status = machine.cpc("status")
    assert status["books"]["cycles"] == {"cores": 4130, "threads": 123, "idle": 4000, "unattributed": 0}
    assert any("do not balance" in warning for warning in status["warnings"])
    assert "do not balance" in machine.log


def test_a_process_keeps_its_exited_threads_and_ends_with_the_last(machine):
    web, worker, _ = busy_host(machine)
    machine.exit(web)
    machine.cut()
    process = only(machine.rows("processes"), pid=100)
    assert (process["name"], process["threads"], process["counts"]["cycles"]) == ("web", 1, 120)
    machine.run(worker, cycles=5)
    machine.exit(worker)
    machine.cut()
    assert machine.totals("pid", "processes") == {200: 3}
    process = only(machine.rows("processes", "--exited"), pid=100)
    assert (process["exited"], process["threads"], process["counts"]["cycles"]) == (True, 2, 125)


def test_a_pid_reused_within_one_interval_is_two_identities(machine):
    first = machine.spawn(300)
    machine.run(first, cycles=11)
    machine.exit(first)
    machine.run(machine.spawn(300), cycles=22)
    machine.cut()
    for command in [["threads", "--exited"], ["processes", "--exited"], ["history", "--by", "process"]]:
        assert sorted(row["counts"]["cycles"] for row in machine.rows(*command, "--pid", 300)) == [11, 22]


def test_counts_follow_a_thread_that_takes_over_its_process_by_exec(machine):
    web, worker, _ = busy_host(machine)
    machine.cut()
    machine.exit(web)
    machine.update(worker, tid=100, name=b"next")
    machine.run(worker, cycles=1)
    machine.cut()
    assert only(machine.rows("threads"), tid=100, name="next")["counts"]["cycles"] == 21
    assert only(machine.rows("processes"), pid=100, name="next")["counts"]["cycles"] == 121


def test_earlier_counts_stay_with_the_earlier_user_and_cgroup(machine):
    thread = machine.spawn(400, uid=0, cgroup=b"/a")
    machine.run(thread, cycles=10)
    machine.update(thread, uid=5, cgroup=b"/b")
    machine.run(thread, cycles=3)
    machine.cut()
    assert machine.totals("uid", "history", "--by", "user") == {0: 10, 5: 3}
    assert machine.totals("cgroup", "history", "--by", "cgroup") == {"/a": 10, "/b": 3}
    assert only(machine.rows("threads"), uid=5, cgroup="/b")["counts"]["cycles"] == 13


def test_sums_past_64_bits_keep_every_digit(machine):
    thread = machine.spawn(500)
    for _ in range(5):
        machine.run(thread, cpu_time=1, cycles=2**63 + 1)
        machine.cut()
    machine.exit(thread)
    machine.cut()
    expected = 5 * (2**63 + 1)
    assert machine.totals("pid", "processes", "--exited") == {500: expected}
    assert machine.totals("uid", "history", "--by", "user") == {1000: expected}
    assert machine.cpc("status")["books"]["cycles"]["cores"] == expected
    assert str(expected) in machine.run_cpc("cores", format="csv").stdout


def test_an_event_that_is_not_counted_is_null_with_its_reason():
    with Machine(events=["cycles", "tsc"], cpus=1) as machine:
        machine.run(machine.spawn(600), cpu_time=SECOND, tsc=9)
        machine.hinder("cycles", 0, "no PMU", missed_ns=SECOND)
        machine.cut()
        for command in [["threads"], ["cores"], ["history", "--by", "user"]]:
            answer = machine.cpc(*command)
            assert (answer["rows"][0]["counts"]["cycles"], answer["rows"][0]["counts"]["tsc"]) == (None, 9)
            only(answer["events"], name="cycles", state="unavailable", reason="no PMU")
        assert machine.cpc("status")["books"]["cycles"]["cores"] is None


def test_unattributed_work_is_in_the_books_and_blames_no_setting(machine):
    busy_host(machine)
    machine.run("unattributed", cpu_time=1, cycles=50)
    machine.cut()
    status = machine.cpc("status")
    assert status["books"]["cycles"]["unattributed"] == 50
    assert_balanced(status["books"])
    assert status["warnings"] == []
    assert machine.cpc("history", "--by", "user")["unattributed"]["cycles"] == 50


def test_history_spans_a_reboot_and_shows_the_gap(machine):
    busy_host(machine)
    machine.cut()
    machine.stop()
    stopped = machine.time_ns
    machine.boot = "second-boot"
    machine.time_ns += 600 * SECOND
    machine.start()
    busy_host(machine)
    machine.cut()
    answer = machine.cpc("history", "--by", "user")
    assert {row["uid"]: row["counts"]["cycles"] for row in answer["rows"]} == {33: 240, 1000: 6}
    assert answer["gaps"] == [{"start_ns": stopped, "end_ns": stopped + 600 * SECOND}]
    assert len(machine.rows("history", "--by", "process", "--pid", 200)) == 2


def test_a_stream_splits_a_process_among_threaded_cgroups(machine):
    emulator = machine.spawn(100, cgroup=b"/vm/emulator")
    vcpu = machine.spawn(101, within=emulator, cgroup=b"/vm/vcpu")
    for thread in [emulator, vcpu]:
        machine.update(thread, threaded=True)
    machine.cut()
    for cgroup, expected in [("/vm/emulator", 100), ("/vm/vcpu", 300), ("/vm", 400)]:
        with machine.connect() as connection:
            stream = connection.stream("Watch", by="process", filter={"cgroup": cgroup},
                                       interval_ns=SECOND // 10)
            next(stream)
            machine.run(emulator, cpu_time=100)
            machine.run(vcpu, cpu_time=300)
            machine.cut()
            gains = ([row["counts"][0] for row in reply["answer"]["rows"]] for reply in stream)
            assert next(filter(any, gains)) == [expected]
