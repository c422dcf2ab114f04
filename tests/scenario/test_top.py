"""What cpc top and the sparklines make of known counts."""
from scenario.machine import NOON, SECOND, Machine

AT = ["--at", f"@{NOON // SECOND}"]


def test_columns_follow_the_events_and_mark_estimates():
    with Machine(events=["cycles", "instructions", "cache-misses", "branches"], cpus=1) as machine:
        machine.run(machine.spawn(7, b"solver", uid=0), cpu_time=5 * SECOND, cycles=15 * SECOND,
                    instructions=30 * SECOND, cache_misses=90 * 10**6, context_switches=120, migrations=10)
        machine.run("idle", cpu_time=5 * SECOND)
        machine.hinder("cache-misses", 0, "it takes turns", estimated_ns=5 * SECOND)
        machine.hinder("branches", 0, "no such counter", missed_ns=10 * SECOND)
        machine.cut()
        frame = machine.run_cpc("top", *AT).stdout
    headings, cells = [line.split() for line in frame.splitlines() if line.endswith(("NAME", "solver"))]
    assert dict(zip(headings, cells)) == {
        "TID": "7", "USER": "root", "%CPU": "50.0", "CYCLES/s": "1.50G", "GHz": "3.00", "IPC": "2.00",
        "MPKI": "~3.00", "CSW/s": "12", "MIG/s": "1", "INSTRUCTIONS/s": "3.00G", "CACHE-MISSES/s": "~9.00M",
        "CPU": "-", "NAME": "solver"}
    assert "scaled: cache-misses (50%)" in frame and "branches: unavailable: no such counter." in frame


def test_cores_are_grouped_by_kind_and_siblings():
    sysfs = {"bus/event_source/devices/cpu_core/cpus": "0,2", "bus/event_source/devices/cpu_core/type": "4",
             "bus/event_source/devices/cpu_atom/cpus": "1", "bus/event_source/devices/cpu_atom/type": "10",
             **{f"devices/system/cpu/cpu{cpu}/topology/thread_siblings_list": "0,2" for cpu in (0, 2)}}
    with Machine(cpus=3, sysfs=sysfs) as machine:
        for cpu, busy in enumerate([10, 0, 5]):
            machine.run(machine.spawn(cpu + 1), cpu, cpu_time=busy * SECOND)
            machine.run("idle", cpu, cpu_time=(10 - busy) * SECOND)
        machine.cut()
        lines = machine.run_cpc("top", *AT).stdout.replace("|", "").replace(" ", "").splitlines()
    assert lines[1:3] == ["performance{0[100%]2[50%]}", "efficiency1[0%]"]


def test_history_in_steps_has_sparklines_with_blanks_for_gaps(machine):
    thread = machine.spawn(1, uid=0)
    for seconds in (8, 4, 0, 1):
        machine.run(thread, cpu_time=seconds * SECOND)
        machine.cut()
    machine.stop()
    machine.time_ns += 20 * SECOND
    machine.start()
    machine.run(machine.spawn(1, uid=0), cpu_time=2 * SECOND)
    machine.cut()
    table = machine.run_cpc("history", "--by", "user", "--step", "10s").stdout
    assert " █▄_▁  ▂ 15.0s\n" in table
