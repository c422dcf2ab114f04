"""libcpc as its users get it: installed, found through pkg-config, and called from C."""
import os
import re
import subprocess

import pytest

from harness import BUILD, SOURCE, TIMEOUT, Program, scratch_directory
from harness.checks import FAULT_SLACK

LIBRARY = BUILD / "libcpc/libcpc.so"
SOLARIS = """
    cpc_bind_cpu cpc_bind_curlwp cpc_bind_pctx cpc_buf_add cpc_buf_copy cpc_buf_create cpc_buf_destroy
    cpc_buf_get cpc_buf_hrtime cpc_buf_set cpc_buf_sub cpc_buf_tick cpc_buf_zero cpc_caps cpc_cciname
    cpc_close cpc_cpuref cpc_disable cpc_enable cpc_npic cpc_open cpc_request_preset cpc_set_add_request
    cpc_set_create cpc_set_destroy cpc_set_restart cpc_set_sample cpc_seterrhndlr cpc_unbind cpc_walk_attrs
    cpc_walk_events_all cpc_walk_events_pic cpc_walk_generic_events_all cpc_walk_generic_events_pic
    cpc_terminate cpc_walk_requests pctx_capture pctx_create pctx_release pctx_run pctx_set_events
    pctx_terminate""".split()


def output_of(*words, **environment):
    return subprocess.check_output(list(map(str, words)), text=True, timeout=TIMEOUT,
                                   env={**os.environ, **{name: str(to) for name, to in environment.items()}})


@pytest.fixture(scope="module")
def examples():
    """Each example by name, built as strict C99 or C++17 against an installation in a scratch directory."""
    with scratch_directory() as root:
        output_of("meson", "install", "-C", BUILD, "--no-rebuild", "--tags=runtime,devel", "--destdir", root)
        (description,) = root.rglob("libcpc.pc")
        flags = output_of("pkg-config", "--cflags", "--libs", "libcpc", PKG_CONFIG_SYSROOT_DIR=root,
                          PKG_CONFIG_LIBDIR=description.parent).split()
        programs = {source: root / source.stem for source in (SOURCE / "libcpc/examples").glob("*.c*")}
        for source, program in programs.items():
            compiler = ["cc", "-std=c99"] if source.suffix == ".c" else ["c++", "-std=c++17"]
            output_of(*compiler, "-pedantic", "-Wall", "-Wextra", "-Werror", source, *flags,
                      f"-Wl,-rpath,{description.parents[1]}", "-o", program)
        yield {program.name: program for program in programs.values()}


def test_busiest_finds_the_faults_that_a_thread_took(daemon, examples):
    with Program("steps", "touch=5000", "pause") as steps:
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


@pytest.mark.parametrize("source", ["daemon", "perf"])
def test_measure_finds_the_faults_of_its_memory(daemon, examples, source):
    printed = output_of(examples["measure"], CPC_SOCKET=daemon.socket, CPC_SOURCE=source)
    counts = dict(line.split(": ") for line in printed.splitlines())
    assert counts["source"] == source and int(counts["cpu-time"]) > 1e6
    # The kernel may use huge pages for all of it but the ends.
    assert 8 <= int(counts["page-faults"]) <= (16 << 20) // os.sysconf("SC_PAGESIZE") + FAULT_SLACK


def test_scopes_accounts_for_its_loop(daemon, examples):
    printed = output_of(examples["scopes"], CPC_SOCKET=daemon.socket)
    drawing, sorting, everything = (int(line.split(": ")[1]) for line in printed.splitlines())
    assert 0 < drawing < sorting and 0.5 * everything < drawing + sorting < everything


def test_a_port_with_its_own_hrtime_t_builds_against_the_uninstalled_library(scratch):
    (scratch / "port.c").write_text("""#define hrtime_t long long
#include <libcpc.h>
int main(void) {
    cpc_terminate(cpc_open(CPC_VER_CURRENT));
    return CPC_MAX_EVENT_LEN != 512 || CPC_MAX_ATTR_LEN != 32;
}
""")
    flags = output_of("pkg-config", "--cflags", "--libs", "libcpc",
                      PKG_CONFIG_LIBDIR=BUILD / "meson-uninstalled").split()
    output_of("cc", "-std=c99", "-pedantic", "-Werror", scratch / "port.c", *flags, "-o", scratch / "port")
    output_of(scratch / "port", LD_LIBRARY_PATH=LIBRARY.parent)


def test_exactly_the_declared_functions_are_exported_each_with_a_version():
    headers = "".join(path.read_text() for path in (SOURCE / "libcpc/include").rglob("*.h"))
    code = re.sub(r"/\*.*?\*/|typedef[^;]*;", "", headers, flags=re.DOTALL)
    declared = set(re.findall(r"\b((?:cpc|pctx_)\w+)\(", code))
    symbols = [line.split()[1:] for line in output_of("nm", "-D", "--defined-only", LIBRARY).splitlines()]
    exported = {name for kind, name in symbols if kind != "A"}
    assert "cpcq_connect" in declared
    assert {name for name in declared if not name.startswith("cpcq_")} == {*SOLARIS, "cpc_set_source"}
    # The two without a version stand in front of the C library's, for inheritance.
    assert {re.sub(r"@@LIBCPC_0\.\d+$", "@@", name) for name in exported} == {
        "pthread_create", "thrd_create", *(f"{name}@@" for name in declared)}


def test_the_library_needs_only_libpfm_and_the_runtime_and_leaves_threads_and_signals_alone():
    dynamic = output_of("objdump", "-p", LIBRARY)
    assert re.findall(r"SONAME +(\S+)", dynamic) == ["libcpc.so.0"]
    needed = set(re.findall(r"NEEDED +(lib[^.]+)", dynamic))
    assert "libc" in needed and needed <= {"libc", "libm", "libgcc_s", "libstdc++", "libpfm"}
    called = set(re.findall(r" U (\w+)", output_of("nm", "-D", LIBRARY)))
    assert "connect" in called
    assert not called & {"pthread_create", "sigaction", "signal", "sigprocmask", "pthread_sigmask", "exit"}
