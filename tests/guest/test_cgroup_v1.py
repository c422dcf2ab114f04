"""A host whose cpu controller is on cgroup v1, and whose tasks are all in the root of v2."""

# A boot of its own, since the controller does not come back to v2 at once.
MACHINE = {"kernel_arguments": ("cgroup_no_v1=memory",)}


def test_work_goes_by_the_cpu_controllers_path_also_once_that_is_removed(guest, start_daemon):
    guest.sh("mkdir /tmp/cpu /tmp/pids; mount -t cgroup -o cpu,cpuacct cpu /tmp/cpu;"
             "mount -t cgroup -o pids pids /tmp/pids")
    daemon = start_daemon("--events=instructions:u", interval="1h")
    # Each hierarchy numbers its cgroups from the start, so these share ids.
    guest.sh("mkdir -p /tmp/cpu/docker/one /tmp/pids/a/b /sys/fs/cgroup/new/two")
    for folder, length in ("/tmp/cpu/docker/one", 30_000_000), ("/sys/fs/cgroup/new/two", 50_000_000):
        guest.sh(f"sh -c 'echo $$ >{folder}/cgroup.procs; exec loops {length}'")
    guest.sh("rmdir /tmp/pids/a/b /tmp/pids/a /tmp/cpu/docker/one /tmp/cpu/docker")
    rows = daemon.rows("processes", "--exited", "--name", "loops")
    counted = {row["cgroup"]: row["counts"]["instructions:u"] // 10**7 for row in rows}
    assert counted == {"/docker/one": 3, "/new/two": 5}
