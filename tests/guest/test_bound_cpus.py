"""A set that counts a CPU, which then goes offline."""

from harness.bound import reports_in
from harness.counter_jumps import expect_no_jump, repeated_after_a_jump

MACHINE = {"cores": 1, "threads": 2, "icount": False}
ONLINE = "/sys/devices/system/cpu/cpu1/online"
PBIND_FAILED = 10


@repeated_after_a_jump
def test_a_cpu_that_goes_offline_gives_errors(guest):
    steps = "cpu=1 spin=100000000 sample pause mark sample unbind cpu=1"
    try:
        with guest.start("bound", "cycles,cpu-time", *steps.split()) as bound:
            bound.read()
            cycles, time_ns = bound.read()["counts"]
            expect_no_jump(cycles, time_ns, 0.1)
            assert time_ns >= 100e6 and cycles > 0.9 * time_ns
            guest.write(ONLINE, 0)
            bound.resume()
            assert [bound.read().get("errno") for _ in range(3)] == ["EAGAIN", "EAGAIN", "ENOSYS"]
    finally:
        guest.write(ONLINE, 1)


def test_a_cpu_outside_the_cpuset_is_refused(guest):
    printed = guest.sh("""cd /sys/fs/cgroup; echo +cpuset >cgroup.subtree_control; mkdir first
        echo 0 >first/cpuset.cpus; sh -c 'echo $$ >first/cgroup.procs; exec bound cycles cpu=1'
        rmdir first; echo -cpuset >cgroup.subtree_control""")
    assert reports_in(printed)[0]["subcode"] == PBIND_FAILED
