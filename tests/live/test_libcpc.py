"""libcpc as its users get it: installed, found through pkg-config, and called from C."""
import os
import re
import subprocess

import pytest

from harness import BUILD, SOURCE, TIMEOUT, Workload, scratch_directory
from harness.checks import FAULT_SLACK

LIBRARY = BUILD / "libcpc/libcpc.so"


def output_of(*words, **environment):
    return subprocess.check_output(list(map(str, words)), text=True, timeout=TIMEOUT,
                                   env={**os.environ, **{name: str(to) for name, to in environment.items()}})


@pytest.fixture(scope="module")
def examples():
    """Each example by name, compiled as strict C99 against an installation in a scratch directory."""
    with scratch_directory() as root:
        output_of("meson", "install", "-C", BUILD, "--no-rebuild", "--tags=runtime,devel", "--destdir", root)
        (description,) = root.rglob("libcpc.pc")
        flags = output_of("pkg-config", "--cflags", "--libs", "libcpc", PKG_CONFIG_SYSROOT_DIR=root,
                          PKG_CONFIG_LIBDIR=description.parent).split()
        programs = {source: root / source.stem for source in (SOURCE / "libcpc/examples").glob("*.c")}
        for source, program in programs.items():
            output_of("cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", source, *flags,
                      f"-Wl,-rpath,{description.parents[1]}", "-o", program)
        yield {program.name: program for program in programs.values()}


def test_busiest_finds_the_faults_that_a_thread_took(daemon, examples):
    with Workload("steps", "touch=5000", "pause") as steps:
        report = steps.read()
        printed = output_of(examples["busiest"], report["pid"], CPC_SOCKET=daemon.socket)
    counts = dict(line.split(": ") for line in printed.splitlines())
    assert int(counts["tid"]) == report["pid"]
    assert report["faults"] >= 5000 and abs(int(counts["page-faults"]) - report["faults"]) <= FAULT_SLACK


def test_watch_cores_gets_three_intervals_of_every_core(daemon, examples):
    printed = output_of(examples["watch_cores"], CPC_SOCKET=daemon.socket)
    rows = [[int(number) for number in re.findall(r"\d+", line)] for line in printed.splitlines()]
    assert len(rows) == 3 * os.cpu_count() and len({cpu for cpu, _, _ in rows}) == os.cpu_count()
    # A loaded machine can stretch the intervals, but three of 250 ms cannot be much shorter than 750.
    assert sum(busy + idle for _, busy, idle in rows) > 700e6 * os.cpu_count()


def test_an_example_says_why_it_cannot_connect(scratch, examples):
    done = subprocess.run([examples["watch_cores"]], env={"CPC_SOCKET": scratch / "absent"},
                          capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode == 1 and str(scratch / "absent") in done.stderr


def test_exactly_the_declared_functions_are_exported_each_with_a_version():
    headers = "".join(path.read_text() for path in (SOURCE / "libcpc/include").rglob("*.h"))
    declared = set(re.findall(r"\b(cpc\w+)\(", re.sub(r"/\*.*?\*/", "", headers, flags=re.DOTALL)))
    symbols = [line.split()[1:] for line in output_of("nm", "-D", "--defined-only", LIBRARY).splitlines()]
    exported = dict(name.split("@@") for kind, name in symbols if kind != "A")
    assert "cpcq_connect" in declared and set(exported) == declared
    assert all(version.startswith("LIBCPC_") for version in exported.values())


def test_the_library_needs_only_the_runtime_and_leaves_threads_and_signals_alone():
    dynamic = output_of("objdump", "-p", LIBRARY)
    assert re.findall(r"SONAME +(\S+)", dynamic) == ["libcpc.so.0"]
    needed = set(re.findall(r"NEEDED +(lib[^.]+)", dynamic))
    assert "libc" in needed and needed <= {"libc", "libm", "libgcc_s", "libstdc++"}
    called = set(re.findall(r" U (\w+)", output_of("nm", "-D", LIBRARY)))
    assert "connect" in called
    assert not called & {"pthread_create", "sigaction", "signal", "sigprocmask", "pthread_sigmask", "exit"}
