"""The keys that come from a cgroup's path, and the names that tables give them."""
import pwd
import re

import pytest

from harness import as_user, cpc_command
from harness.checks import only
from harness.kubelet import Pod, name_pods
from harness.metrics import page_of
from harness.terminal import Terminal
from scenario.machine import DAY, NOON, SECOND, Machine
from scenario.reports import needs_root, shares_file

pytestmark = needs_root

AT = ["--at", f"@{NOON // SECOND}"]
KEYS = ["unit", "container", "pod", "job", "vm"]
ID = "0123456789ab" + "c" * 52
OTHER_ID = "f" * 64
UID = "1a2b3c4d-0000-4000-8000-00000000abcd"
HASH = "d41d8cd98f00b204e9800998ecf8427e"
SLICE = f"kubepods-burstable-pod{UID.replace('-', '_')}.slice"
POD = f"/kubepods.slice/kubepods-burstable.slice/{SLICE}"
KIND = f"/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-burstable.slice/kubelet-{SLICE}"
MANAGER = "/user.slice/user-1000.slice/user@1000.service"
SLURM = "/system.slice/slurmstepd.scope"
VM = r"machine-qemu\x2d17\x2ddb\x2d1.scope"


def in_scope(parent, unit, below="", **keys):
    return f"{parent}/{unit}{below}", {"unit": unit, "container": ID, **keys}


FORMS = dict([
    ("/", {}),
    ("/init.scope", {"unit": "init.scope"}),
    ("/system.slice/nginx.service/workers", {"unit": "nginx.service"}),
    (r"/system.slice/system-getty.slice/a\x2db@tty1.service", {"unit": r"a\x2db@tty1.service"}),
    ("/system.slice/_cpu.service", {"unit": "cpu.service"}),
    ("/user.slice/user-1000.slice/session-3.scope", {"unit": "session-3.scope"}),
    in_scope(POD, f"cri-containerd-{ID}.scope", pod=UID),
    in_scope(POD, f"crio-{ID}.scope", "/container", pod=UID),
    in_scope(POD, f"crio-conmon-{ID}.scope", pod=UID),
    in_scope(POD, f"docker-{ID}.scope", pod=UID),
    in_scope(POD.replace("burstable", "besteffort"), f"cri-containerd-{ID}.scope", pod=UID),
    in_scope("/kubepods.slice/" + SLICE.replace("-burstable", ""), f"cri-containerd-{ID}.scope", pod=UID),
    in_scope(f"/kubepods.slice/kubepods-pod{HASH}.slice", f"cri-containerd-{ID}.scope", pod=HASH),
    in_scope(KIND, f"cri-containerd-{ID}.scope", pod=UID),
    (POD, {"pod": UID}),
    (f"/kubepods/burstable/pod{UID}/{ID}", {"pod": UID, "container": ID}),
    (f"/kubepods/pod{HASH}/{ID}", {"pod": HASH, "container": ID}),
    (f"/system.slice/containerd.service/{SLICE}:cri-containerd:{ID}",
     {"unit": "containerd.service", "pod": UID, "container": ID}),
    in_scope("/system.slice", f"docker-{ID}.scope"),
    (f"/docker/{ID}", {"container": ID}),
    (f"{MANAGER}/user.slice/docker-{ID}.scope", {"unit": "user@1000.service", "container": ID}),
    in_scope("/machine.slice", f"libpod-{ID}.scope", "/container"),
    (f"/libpod_parent/libpod-{ID}", {"container": ID}),
    (f"/system.slice/web.service/libpod-payload-{ID}", {"unit": "web.service", "container": ID}),
    ("/lxc.payload.mail/system.slice/postfix.service", {"container": "mail"}),
    (f"/machine.slice/{VM}/libvirt/vcpu0", {"unit": VM, "vm": "db-1"}),
    (f"/machine.slice/{VM}/libvirt/emulator", {"unit": VM, "vm": "db-1"}),
    ("/nomad.slice/share.slice/5f0c.redis.scope", {"unit": "5f0c.redis.scope", "container": "5f0c.redis"}),
    ("/nomad.slice/reserve.slice/5f0c.db.scope", {"unit": "5f0c.db.scope", "container": "5f0c.db"}),
    (f"{SLURM}/job_4711/step_0/user/task_0", {"unit": "slurmstepd.scope", "job": "4711"}),
    ("/system.slice/n1_slurmstepd.scope/job_7/step_batch", {"unit": "n1_slurmstepd.scope", "job": "7"}),
    (f"{SLURM}/s5K1KKYAYG5D00/step_0", {"unit": "slurmstepd.scope", "job": "s5K1KKYAYG5D00"}),
    (f"{SLURM}/system", {"unit": "slurmstepd.scope"}),
    ("/slurm/uid_1000/job_12/step_0", {"job": "12"}),
])

# What a tenant can make below their own cgroup.
FORGERIES = dict([
    (MANAGER + POD, {"unit": "user@1000.service"}),
    (f"{MANAGER}/system.slice/nginx.service", {"unit": "user@1000.service"}),
    (f"{MANAGER}{SLURM}/job_4711", {"unit": "user@1000.service"}),
    (f"{MANAGER}/machine.slice/{VM}", {"unit": "user@1000.service"}),
    (f"/system.slice/ci.service/{SLICE}:cri-containerd:{ID}", {"unit": "ci.service"}),
    (f"/system.slice/ci.service/docker-{ID}.scope", {"unit": "ci.service"}),
    (f"/docker/{ID}/kubepods/pod{UID}/{OTHER_ID}", {"container": ID}),
    (f"/docker/{ID}/system.slice/nginx.service", {"container": ID}),
    (f"/kubepods/pod{HASH}/{ID}/kubepods/pod{UID}/{OTHER_ID}", {"pod": HASH, "container": ID}),
    (f"{SLURM}/job_1/step_0/user/job_4711", {"unit": "slurmstepd.scope", "job": "1"}),
    (f"{SLURM}/job_1/docker-{ID}.scope", {"unit": "slurmstepd.scope", "job": "1"}),
])


@pytest.mark.parametrize("folder", ["", "/some/plain.slice/folder"])
def test_each_form_gives_its_keys_live_and_stored(machine, folder):
    expected = {(folder + path).rstrip("/") or "/": dict.fromkeys(KEYS) | keys
                for path, keys in (FORMS | FORGERIES).items()}
    for path in expected:
        machine.job(path, 1, remove=False)
    machine.cut()
    by = ",".join(["cgroup", *KEYS])
    with machine.connect() as connection:
        live = connection.call("GetTotals", by=by)["answer"]["rows"]
    stored = machine.rows("history", "--by", by)
    assert {row["cgroup"]: {key: row[key] for key in KEYS} for row in stored} == expected
    assert {row["cgroup"]: {key: row.get(key) for key in KEYS} for row in live} == expected
    assert not any(row["other"] for row in stored)


def test_a_node_that_is_a_container_needs_its_setting_which_also_holds_for_what_is_stored():
    node = f"/system.slice/docker-{OTHER_ID}.scope"
    with Machine() as machine:
        machine.job(f"{node}{KIND}/cri-containerd-{ID}.scope", 1)
        machine.job(f"{node}/system.slice/containerd.service", 2)
        machine.job(f"/docker/{'e' * 64}{KIND}", 4)
        machine.cut()
        assert machine.bill("pod") == {None: 7}
        machine._own_flags += ["--node-cgroup", node + "/"]
        machine.restart()
        name_pods(machine, [Pod("shop", "api", uid=UID)])
        assert machine.bill("pod") == {"api": 1, None: 6}
        assert machine.bill("container") == {ID: 1, None: 2, "e" * 64: 4}
        assert machine.bill("unit")["containerd.service"] == 2


def test_a_rootless_container_with_anothers_id_is_not_added_to_it(machine):
    machine.job(f"/system.slice/docker-{ID}.scope", 1)
    machine.job(f"{MANAGER}/docker-{ID}.scope", 2, uid=1000)
    machine.cut()
    rows = machine.rows("history", "--by", "container")
    assert [(row["container_in"], row["counts"]["cycles"]) for row in rows] == [
        (None, 1), ("user@1000.service", 2)]
    assert sorted(row["charged"] for row in machine.rows("report", "--by", "container")) == [0, 1, 2]
    shares = shares_file(machine, {"name": "db", "match": [f"container={ID}"]})
    assert only(machine.rows("report", "--shares", shares), account="db")["charged"] == 1


def test_short_lived_cgroups_keep_their_unit_and_say_what_they_have_lost(machine):
    for number in range(3000):
        machine.job(f"/system.slice/run-r{number}.scope", 1)
        machine.job(f"/system.slice/docker-{number:064x}.scope", 1)
        machine.job(f"/system.slice/ci.service/build-{number}", 1)
    machine.job("/system.slice/run-r5000.scope", 7, cpu_time=10**6)
    machine.job("/plain", 5)
    machine.cut()
    machine.age(40 * DAY)
    units = machine.bill("unit")
    assert (units["ci.service"], units["run-r5000.scope"], units[None]) == (3000, 7, 5)
    assert units["docker-(other).scope"] > 2800 < units["run-(other).scope"] and "other" not in units
    assert machine.cpc("history", "--by", "unit", "--where", "unit=run-r77*")["notes"]
    assert len(units) < 200 and sum(units.values()) == 9012
    containers = machine.bill("container")
    assert containers.pop(None) == 6012 and sum(containers.values()) == 3000 and containers["other"] > 2800
    assert machine.bill("pod") == {None: 9012}
    assert machine.cpc("history", "--where", "pod=api")["total_rows"] == 0


def test_a_process_has_the_parent_that_it_was_born_to(machine):
    shell = machine.spawn(10, b"sshd", uid=0)
    make = machine.spawn(11, b"make", parent=shell)
    compiler = machine.spawn(12, b"cc", parent=make)
    for task in make, compiler:
        machine.run(task, cpu_time=1, cycles=1)
    machine.cut()
    machine.exit(make)
    machine.cut()
    for restarted in False, True:
        for command in ["processes", "--exited"], ["history"]:
            def parents(**who):
                return {row["pid"]: (row["ppid"], row["parent"])
                        for row in machine.rows(*command, "--uid", 1000, **who)}
            assert parents()[11] == (10, "sshd") and parents(wrapper=as_user(1000))[11] == (10, None)
            assert parents().get(12) == (None if restarted and "--exited" in command else (11, "make"))
        machine.restart()
    machine.age(40 * DAY)
    assert only(machine.rows("history"), pid=12)["parent"] == "make"


def test_a_containers_uid_is_not_shown_or_billed_as_the_hosts_user(machine):
    name = pwd.getpwuid(1).pw_name
    machine.run(machine.spawn(7, b"php", uid=1, cgroup=f"/docker/{ID}".encode()), cpu_time=SECOND, cycles=1)
    machine.cut()
    for command in ["threads"], ["history", "--by", "user"], ["report"], ["top", *AT]:
        rows = machine.run_cpc(*command).stdout.split("\n\n")[0]
        assert name not in rows and re.search(r"(^| )1 ", rows, re.M), rows
    machine.job("/", 2, uid=1)
    machine.cut()
    machine.age(40 * DAY)
    answer = machine.cpc("history", "--by", "user")
    assert only(answer["rows"], uid=1, in_containers="some")["counts"]["cycles"] == 3
    for notes in answer["notes"], machine.cpc("report")["notes"]:
        assert any("containers" in note and f"1 ({name})" in note for note in notes)
    assert machine.bill("uid-space") == {"container": 1, "host": 2}

    def charged(*users):
        shares = shares_file(machine, {"name": "a", "users": users})
        return only(machine.rows("report", "--shares", shares), account="a")["charged"]
    assert (charged(name), charged(1), charged(name, 1)) == (2, 3, 3)


def cluster(machine):
    """Pods whose names differ only far from both ends."""
    pods = [Pod("payments-production", f"checkout-frontend-{kind}-canary-deployment-7d4f9c8b6-x2x9z")
            for kind in ["eu", "us"]] + [Pod("search", "indexer-0")]
    for number, pod in enumerate(pods):
        task = machine.spawn(100 + number, b"server-%d" % number, uid=0, cgroup=pod.cgroup.encode())
        machine.run(task, cpu_time=(3 - number) * SECOND, cycles=1)
    machine.run(machine.spawn(50, b"nginx", uid=0, cgroup=b"/system.slice/web.service"), cpu_time=1, cycles=1)
    machine.cut()
    name_pods(machine, pods)
    return pods


@pytest.mark.parametrize("command", ["history", "report"])
@pytest.mark.parametrize("key", ["cgroup", "pod", "unit"])
def test_tables_tell_rows_apart_within_80_columns(machine, command, key):
    cluster(machine)
    lines = machine.run_cpc(command, "--by", key).stdout.split("\n\n")[0].splitlines()
    first = next(index for index, line in enumerate(lines) if line.startswith(key.upper()))
    names = [re.split("  +", line)[0] for line in lines[first + 1:first + 5]]
    assert len(set(names)) == 4 and max(map(len, names)) <= 40
    if key == "cgroup":
        assert names[2:] == ["search/indexer-0: app", "web.service"]
    if key != "unit":
        assert "eu" in names[0] and "us" in names[1]
    assert command == "history" or max(map(len, lines[first:])) <= 80


def test_top_goes_from_a_pod_to_its_processes_and_back(machine, scratch):
    cluster(machine)
    with Terminal(scratch, 80, 24) as terminal:
        terminal.start(cpc_command("top", *AT, socket=machine.socket))
        terminal.wait_for("server-2")
        terminal.press("9")
        screen = terminal.wait_for("search/indexer-0")
        assert "-eu" in screen and "-us" in screen and "(none)" in screen
        terminal.press("Down", "Down", "Enter")
        screen = terminal.wait_for("server-2")
        assert "in: search/indexer-0" in screen and "server-1" not in screen and "nginx" not in screen
        terminal.press("Escape")
        terminal.wait_for("(none)")
        terminal.press("2", "/", "payments", "Enter")
        screen = terminal.wait_for(lambda screen: "filter: payments" in screen and "server-1" in screen)
        assert "server-0" in screen and "server-2" not in screen
    rows = machine.rows("top", "--by", "namespace", "--totals", *AT)
    assert {row["namespace"]: row["counts"]["cycles"] for row in rows} == {
        "payments-production": 2, "search": 1, None: 1}


def test_metrics_have_the_labels_of_kube_state_metrics(machine):
    pod = cluster(machine)[2]
    series = {labels["cgroup"]: labels for labels, _ in page_of(machine)["cpc_cgroup_cpu_seconds_total"]}
    assert series[pod.cgroup] == {"cgroup": pod.cgroup, "namespace": "search", "pod": "indexer-0",
                                  "container": "app", "unit": f"cri-containerd-{pod.id}.scope"}
    assert series["/system.slice/web.service"].keys() == {"cgroup", "unit"}
