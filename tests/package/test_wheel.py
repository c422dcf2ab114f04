"""The Python wheel, built without a network and installed into a fresh virtual environment."""
import json
import shutil
import zipfile

import pytest

from harness import BUILD, SOURCE, scratch_directory
from package.main_job import output_of
from package.python_job import MEASURE_PAGES

PIP = ["/usr/bin/python3", "-m", "pip", "--isolated", "--no-cache-dir", "--disable-pip-version-check"]


@pytest.fixture(scope="module")
def wheel():
    with scratch_directory() as directory:
        tree = shutil.copytree(SOURCE / "libcpc/python", directory / "python")
        output_of(*PIP, "wheel", "--no-index", "--no-build-isolation", "--wheel-dir", directory, tree)
        shutil.rmtree(tree)
        (made,) = directory.glob("*.whl")
        yield made


def test_the_wheel_is_pure_and_typed_and_has_the_projects_version(wheel, version):
    assert wheel.name == f"cpc-{version}-py3-none-any.whl"
    with zipfile.ZipFile(wheel) as archive:
        assert "cpc/py.typed" in archive.namelist()
        assert b"Requires-Dist" not in archive.read(f"cpc-{version}.dist-info/METADATA")


def test_the_wheel_counts_1000_pages_and_reads_history(needs_root, wheel, scratch, start_daemon):
    python = scratch / "venv/bin/python"
    output_of("/usr/bin/python3", "-m", "venv", "--without-pip", scratch / "venv")
    output_of(*PIP, "--python", python, "install", "--no-index", wheel)
    daemon = start_daemon("--events=page-faults", interval="100ms")
    env = {"LD_LIBRARY_PATH": BUILD / "libcpc", "CPC_SOCKET": daemon.socket}
    faults, pid = output_of(python, "-Ic", f"{MEASURE_PAGES}import os; print(os.getpid())", env=env).split()
    assert faults == "1000"

    daemon.wait_for_rollup()
    ask = f"import cpc, json; print(json.dumps(cpc.history('process', where={{'process': {pid}}})))"
    (row,) = json.loads(output_of(python, "-Ic", ask, env=env))
    # Three tries of 1,000 pages, and the interpreter's start.
    assert row["pid"] == int(pid) and 3000 < row["page-faults"] < 10000
