"""`cpc kubernetes` against a real API server, with only the rights of schema/kubernetes/rbac.yaml."""
import os

import pytest

from harness import SOURCE, scratch_directory, wait_until
from harness.kube_api import PROGRAMS, KubeApi
from harness.kubelet import Pod, following, labels_of
from scenario.machine import Machine
from scenario.reports import needs_root

pytestmark = [needs_root, pytest.mark.skipif(not (PROGRAMS / "kube-apiserver").exists(),
                                             reason="fetching kube-apiserver takes micromamba")]

ACCOUNTS = "/api/v1/namespaces/kube-system/serviceaccounts"
RBAC = "/apis/rbac.authorization.k8s.io/v1"
PODS = "/api/v1/namespaces/shop/pods"
ACCOUNT, ROLE, BINDING = (SOURCE / "schema/kubernetes/rbac.yaml").read_text().split("---\n")


@pytest.fixture(scope="module")
def api():
    with scratch_directory() as directory, KubeApi(directory) as running:
        for path, text in [(ACCOUNTS, ACCOUNT), (RBAC + "/clusterroles", ROLE),
                           (RBAC + "/clusterrolebindings", BINDING)]:
            running.call("POST", path, text)
        running.call("POST", "/api/v1/namespaces", {"metadata": {"name": "shop"}})
        yield running


def write_token(api, path, account="cpc"):
    """As the kubelet does, by renaming."""
    token = api.call("POST", f"{ACCOUNTS}/{account}/token", {})["status"]["token"]
    path.with_suffix(".new").write_text(token)
    path.with_suffix(".new").rename(path)


def create_pod(api, name, owner=None, node="n1", **metadata):
    if owner:
        metadata["ownerReferences"] = [
            {"apiVersion": "v1", "kind": owner[0], "name": owner[1], "uid": "1", "controller": True}]
    spec = {"nodeName": node, "containers": [{"name": "app", "image": "app"}]}
    created = api.call("POST", PODS, {"metadata": {"name": name, **metadata}, "spec": spec})
    return Pod("shop", name, uid=created["metadata"]["uid"])


def flags_for(api, scratch):
    for folder in "pods", "containers":
        (scratch / folder).mkdir(exist_ok=True)
    return ["--log-dir", scratch, "--token-file", scratch / "token", "--ca-file", api.ca_file, "--node", "N1",
            "--labels", "team,app.kubernetes.io/name"]


def test_the_watch_survives_a_restart_of_the_server_and_a_new_token(api, scratch):
    write_token(api, scratch / "token")
    web = create_pod(api, "web-7d4f9-x2x9z", ("ReplicaSet", "web-7d4f9"),
                     labels={"pod-template-hash": "7d4f9", "team": "red", "private": "x"})
    elsewhere = create_pod(api, "elsewhere", node="n2")
    in_a_pod = os.environ | {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(api.port)}
    with Machine() as machine, following(machine, *flags_for(api, scratch), env=in_a_pod) as log:
        def wait_for(pod, **labels):
            wait_until(lambda: labels.items() <= labels_of(machine, pod.uid).items(), f"{pod.name}: {labels}")

        wait_for(web, team="red")
        assert labels_of(machine, web.uid) == {
            "namespace": "shop", "pod": web.name, "owner": "web", "owner-kind": "Deployment", "team": "red"}
        brief = create_pod(api, "backup-1-abcde", ("Job", "backup-1"), labels={"team": "ops"})
        api.call("DELETE", f"{PODS}/{brief.name}", {"gracePeriodSeconds": 0})
        wait_for(brief, **{"owner": "backup-1", "owner-kind": "Job"})
        machine.job(web.cgroup, 1, remove=False)
        machine.job(brief.cgroup, 2)
        machine.cut()

        # A new account of the same name voids the old token. A restarted server has no earlier changes, so
        # the watch has expired too.
        api.call("DELETE", f"{ACCOUNTS}/cpc")
        api.call("POST", ACCOUNTS, ACCOUNT)
        api.kill()
        api.start()
        wait_until(lambda: "it answered 401" in log.read_text(), "the old token to be refused")
        api.call("PATCH", f"{PODS}/{web.name}", {"metadata": {"labels": {"team": "blue"}}})
        write_token(api, scratch / "token")
        wait_for(web, team="blue")
        machine.job(web.cgroup, 4, remove=False)
        machine.cut()
        api.call("PATCH", f"{PODS}/{web.name}", {"metadata": {"labels": {"team": None}}})
        wait_until(lambda: "team" not in labels_of(machine, web.uid), "the label to go")

        assert labels_of(machine, elsewhere.uid) == {}
        assert machine.bill("label:team") == {"red": 1, "ops": 2, "blue": 4}
        assert machine.bill("label:owner") == {"web": 5, "backup-1": 2}


def test_a_static_pod_goes_by_its_hash_which_no_other_pod_can_claim(api, scratch):
    write_token(api, scratch / "token")
    static = Pod("shop", "proxy-n1", uid="ab" * 16)
    static.write_logs(scratch)
    for name, team in (static.name, "platform"), ("zz-forger", "victim"):
        create_pod(api, name, labels={"team": team}, annotations={
            "kubernetes.io/config.mirror": static.uid, "kubernetes.io/config.hash": static.uid})
    with Machine() as machine:
        done = machine.run_cpc("kubernetes", "--once", "--api-server", api.url, *flags_for(api, scratch))
        assert (done.returncode, done.stderr) == (0, "")
        assert labels_of(machine, static.uid) == {"namespace": "shop", "pod": "proxy-n1", "team": "platform"}


def test_an_account_without_the_rights_is_told_so(api, scratch):
    api.call("POST", ACCOUNTS, {"metadata": {"name": "plain"}})
    write_token(api, scratch / "token", "plain")
    with Machine() as machine:
        done = machine.run_cpc("kubernetes", "--once", "--api-server", api.url, *flags_for(api, scratch))
    assert done.returncode == 1 and "list and watch pods" in done.stderr
    assert (scratch / "token").read_text() not in done.stderr
