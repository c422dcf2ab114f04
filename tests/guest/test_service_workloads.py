"""Real systemd units, and the unit of `cpc kubernetes` in its sandbox."""
import pytest

from harness.checks import only
from harness.guest import GUEST_TIMEOUT
from harness.guest_daemon import GuestClient
from harness.kubelet import Pod
from harness.waiting import wait_until

MACHINE = {"systemd": True}
LENGTH = 200_000_000


@pytest.fixture
def service(guest):
    guest.output("systemctl", "start", "cpcd.service")
    yield GuestClient(guest)
    guest.output("systemctl", "stop", "cpc-kubernetes.service", "cpcd.socket", "cpcd.service")


def instructions(service, key, value):
    rows = service.rows("processes", "--exited", "--where", f"{key}={value}")
    return only(rows, name="loops")["counts"]["instructions"]


def test_units_and_pods_that_systemd_has_made_go_by_name(guest, service):
    # The guest has no D-Bus for --wait, but the start of a oneshot lasts until it has ended.
    guest.output("systemd-run", "--service-type=oneshot", "--unit=night-ly@x.service",
                 "--slice=batch-low.slice", "loops", LENGTH)
    assert instructions(service, "unit", "night-ly@x.service") == pytest.approx(LENGTH, 0.02)

    pod = Pod("shop", "api")
    guest.output("systemd-run", "--scope", f"--slice={pod.slice.split('/')[-1]}",
                 f"--unit=cri-containerd-{pod.id}.scope", "sh", "-c", f"loops {LENGTH} & wait")
    # As newer kubelets do, this closes the folder of pods to all but root.
    folder = f"/var/log/pods/shop_api_{pod.uid}/app"
    guest.sh(f"mkdir -p {folder} /var/log/containers; chmod 750 /var/log/pods; "
             f"ln -s {folder}/0.log /var/log/containers/api_shop_app-{pod.id}.log")
    guest.output("systemctl", "start", "cpc-kubernetes.service")
    wait_until(lambda: len(service.rows("label")) == 3, "the pod's names", GUEST_TIMEOUT)
    for key, value in ("namespace", "shop"), ("pod", "api"), ("container", "app"):
        assert instructions(service, key, value) == pytest.approx(LENGTH, 0.02)
    guest.output("rm", "-r", "/var/log/pods", "/var/log/containers")
