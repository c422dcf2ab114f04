"""`cpc kubernetes` and the kubelet's log folders."""
import shutil

import pytest

from harness import wait_until
from harness.checks import only
from harness.kubelet import Pod, following, labels_of, name_pods
from scenario.machine import DAY, SECOND, Machine
from scenario.reports import needs_root

pytestmark = needs_root


def test_pods_go_by_uid_until_their_names_come(machine):
    pods = [Pod("shop", "api-7d4f"), Pod("kube-system", "etcd-n1", "etcd", uid="ab" * 16),
            Pod("shop", "x" * 200, "side-car")]
    for pod in pods:
        machine.job(pod.cgroup, 1)
    machine.job(f"{pods[0].slice}/cri-containerd-{'0' * 64}.scope", 2)
    machine.cut()
    assert machine.bill("pod") == {pods[0].uid: 3, pods[1].uid: 1, pods[2].uid: 1}
    assert any("cpc kubernetes" in note for note in machine.cpc("report", "--by", "namespace")["notes"])
    name_pods(machine, pods)
    assert machine.bill("pod") == machine.live_bill("pod") == {"api-7d4f": 3, "etcd-n1": 1, "x" * 200: 1}
    assert machine.bill("container") == {"app": 1, "etcd": 1, "side-car": 1, "0" * 64: 2}
    assert machine.bill("namespace") == {"shop": 4, "kube-system": 1}
    assert machine.cpc("history", "--by", "namespace")["notes"] == []


def test_a_pods_names_reach_no_cgroup_outside_it(machine):
    pod = Pod("shop", "api")
    name_pods(machine, [pod])
    machine.job(pod.cgroup, 1)
    for path in pod.cgroup, f"/docker-{pod.id}.scope":
        machine.job("/user.slice/user-1000.slice/user@1000.service" + path, 2)
    machine.cut()
    assert machine.bill("namespace") == {"shop": 1, None: 4}
    assert machine.bill("container")["app"] == 1


@pytest.mark.parametrize("links", [True, False])
def test_the_folder_of_containers_is_enough(machine, scratch, links):
    pod = Pod("shop", "api")
    _, link = pod.write_logs(scratch)
    shutil.rmtree(scratch / "pods")
    if not links:
        link.unlink()
        link.touch()
    for stranger in "README", "a_b_c.log", "_x_-.log":
        (scratch / "containers" / stranger).touch()
    assert machine.run_cpc("kubernetes", "--log-dir", scratch, "--once").returncode == 0
    machine.job(pod.cgroup, 1)
    machine.cut()
    only(machine.rows("history", "--by", "namespace,pod,container"),
         namespace="shop", pod="api", container="app")


def test_it_follows_folders_that_come_late_and_a_daemon_that_restarts(machine, scratch):
    early, brief, meanwhile = Pod("a", "early"), Pod("a", "brief"), Pod("a", "meanwhile")

    def come_and_go(pod):
        folder, link = pod.write_logs(scratch)
        link.unlink()
        shutil.rmtree(folder)

    with following(machine, "--log-dir", scratch) as log:
        wait_until(lambda: "No such file" in log.read_text(), "the complaint")
        early.write_logs(scratch)
        wait_until(lambda: labels_of(machine, early.id[:12]), "the first pod")
        come_and_go(brief)
        wait_until(lambda: labels_of(machine, brief.id[:12]), "the brief pod")
        machine.stop()
        come_and_go(meanwhile)
        wait_until(lambda: "cpcd" in log.read_text(), "the failure")
        machine.start()
        wait_until(lambda: labels_of(machine, meanwhile.id[:12]), "the pod that the daemon missed")
    for pod in early, brief, meanwhile:
        machine.job(pod.cgroup, 1)
    machine.cut()
    assert machine.bill("pod") == {"early": 1, "brief": 1, "meanwhile": 1}


@pytest.mark.parametrize("flags, status, cause", [
    (["--log-dir", "/nonexistent"], 1, "--log-dir"), (["--labels", "team"], 2, "--api-server"),
    (["--api-server", "http://127.0.0.1:1", "--token-file", "t"], 2, "HTTPS"),
    (["--api-server", "https://127.0.0.1:1", "--labels", "team,namespace"], 2, "pass for another"),
    (["--api-server", "https://127.0.0.1:1", "--node", "a&b"], 2, "node")])
def test_mistakes_are_named(machine, monkeypatch, flags, status, cause):
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    done = machine.run_cpc("kubernetes", "--once", *flags)
    assert done.returncode == status and cause in done.stderr


def test_the_bill_by_namespace_outlasts_every_tier_and_the_cap():
    expected = {f"team-{number}": 0 for number in range(5)}
    with Machine("--max-disk", "4M") as machine:
        for day in range(10):
            pods = [Pod(f"team-{number % 5}", f"run-{day}-{number}") for number in range(300)]
            for number, pod in enumerate(pods):
                machine.job(pod.cgroup, number, cpu_time=SECOND // 20)
                expected[pod.namespace] += number
            machine.cut()
            for start in range(0, len(pods), 100):
                name_pods(machine, pods[start:start + 100])
            machine.cut(DAY)
        assert "within max-disk" in machine.log and machine.bill("namespace") == expected
        machine.age(40 * DAY)
        assert machine.bill("namespace") == expected
        assert machine.bill("pod")["other"] > 0
