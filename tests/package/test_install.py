"""`meson install` under a prefix that the loader does not know."""
import os
import re
import shutil
import subprocess

from harness import scratch_directory
from package.main_job import assert_counts_a_users_job, output_of


def test_the_programs_count_a_job(needs_root, prefix, start_daemon):
    daemon = start_daemon("--events=page-faults", binary=prefix / "sbin/cpcd")
    assert_counts_a_users_job(prefix / "bin/cpc", daemon.socket)


def test_cpc_loads_the_library_beside_it(prefix):
    assert f"libcpc.so.0 => {prefix}/" in output_of("ldd", prefix / "bin/cpc")


def test_an_example_builds_against_the_installed_library(needs_root, prefix, start_daemon):
    (description,) = prefix.rglob("libcpc.pc")
    flags = output_of("pkg-config", "--cflags", "--libs", description).split()
    daemon = start_daemon(binary=prefix / "sbin/cpcd")
    with scratch_directory() as directory:
        output_of("cc", prefix / "share/doc/libcpc/examples/busiest.c", "-o", directory / "busiest", *flags,
                  f"-Wl,-rpath,{description.parents[1]}")
        said = output_of(directory / "busiest", os.getpid(), env={"CPC_SOCKET": daemon.socket})
    assert f"tid: {os.getpid()}\n" in said


def test_cmake_finds_the_library_in_a_moved_installation(prefix, scratch):
    moved = shutil.copytree(prefix, scratch / "moved", symlinks=True)
    shutil.copy(prefix / "share/doc/libcpc/examples/measure.c", scratch)
    (scratch / "CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.16)
project(measure C)
find_package(cpc ${WANTED} REQUIRED)
add_executable(measure measure.c)
target_link_libraries(measure cpc::cpc)
""")
    configure = ["cmake", "-S", scratch, "-B", scratch / "build", f"-DCMAKE_PREFIX_PATH={moved}"]
    refused = subprocess.run([*configure, "-DWANTED=99"], capture_output=True, text=True)
    assert refused.returncode != 0 and 'requested version "99"' in " ".join(refused.stderr.split())
    output_of(*configure, "-DWANTED=0.1")
    commands = output_of("cmake", "--build", scratch / "build", "--verbose")
    assert f"{moved}/include" in commands and str(prefix) not in commands
    assert f"libcpc.so.0 => {moved}/" in output_of("ldd", scratch / "build/measure")
    if os.geteuid() == 0:
        assert "source: perf\n" in output_of(scratch / "build/measure")


def test_only_the_two_programs_are_installed(prefix):
    assert sorted(program.name for program in prefix.glob("*bin/*")) == ["cpc", "cpcd"]


def test_the_example_configuration_works_once_uncommented(needs_root, prefix, start_daemon, scratch):
    example = (prefix / "share/doc/cpc/examples/cpcd.toml").read_text()
    config = scratch / "cpcd.toml"
    config.write_text(re.sub(r"(?m)^#(?=\S+ = \"[^A-Z])", "", example).replace('"10s"', '"20ms"'))
    assert '\nmax-disk = "1G"\n' in config.read_text()
    start_daemon("--config", config, binary=prefix / "sbin/cpcd", interval=None).wait_for_rollup(20)
