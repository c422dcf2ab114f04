"""The cgroups and log folders that a kubelet makes for a pod."""
import contextlib
import secrets
import subprocess
import uuid

from .client import cpc_command
from .waiting import TIMEOUT


class Pod:
    """It has one container."""

    def __init__(self, namespace, name, container="app", uid=None):
        self.namespace, self.name, self.container = namespace, name, container
        self.uid = uid or str(uuid.uuid4())
        self.id = secrets.token_hex(32)
        self.slice = ("/kubepods.slice/kubepods-burstable.slice/"
                      f"kubepods-burstable-pod{self.uid.replace('-', '_')}.slice")
        self.cgroup = f"{self.slice}/cri-containerd-{self.id}.scope"

    def write_logs(self, root):
        """Returns the pod's folder and the container's link."""
        folder = root / "pods" / f"{self.namespace}_{self.name}_{self.uid}"
        (folder / self.container).mkdir(parents=True)
        (root / "containers").mkdir(exist_ok=True)
        name = f"{self.name}_{self.namespace}_{self.container}-{self.id}"[:251]
        link = root / "containers" / f"{name}.log"
        link.symlink_to(folder / self.container / "0.log")
        return folder, link


def name_pods(daemon, pods):
    """As if the pods' logs had appeared just now."""
    logs = daemon.directory / f"logs-{uuid.uuid4()}"
    for pod in pods:
        pod.write_logs(logs)
    done = daemon.run_cpc("kubernetes", "--log-dir", logs, "--once")
    assert (done.returncode, done.stderr) == (0, "")


@contextlib.contextmanager
def following(daemon, *flags, **options):
    """`cpc kubernetes`, which must stop cleanly. Yields the file that has its messages."""
    log = daemon.directory / "kubernetes.log"
    command = ["setpriv", "--pdeathsig=KILL", *cpc_command("kubernetes", *flags, socket=daemon.socket)]
    with log.open("wb") as messages, subprocess.Popen(command, stderr=messages, **options) as process:
        try:
            yield log
            process.terminate()
            assert process.wait(TIMEOUT) == 0
        finally:
            process.kill()
            print(log.read_text())


def labels_of(daemon, subject):
    return {row["key"]: row["value"] for row in daemon.rows("label") if row["subject"] == subject}
