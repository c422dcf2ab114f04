"""`meson install` under a prefix that the loader does not know."""
import os
import re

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


def test_only_the_two_programs_are_installed(prefix):
    assert sorted(program.name for program in prefix.glob("*bin/*")) == ["cpc", "cpcd"]


def test_the_example_configuration_works_once_uncommented(needs_root, prefix, start_daemon, scratch):
    example = (prefix / "share/doc/cpc/examples/cpcd.toml").read_text()
    config = scratch / "cpcd.toml"
    config.write_text(re.sub(r"(?m)^#(?=\S+ = \"[^A-Z])", "", example).replace('"10s"', '"20ms"'))
    assert '\nmax-disk = "1G"\n' in config.read_text()
    start_daemon("--config", config, binary=prefix / "sbin/cpcd", interval=None).wait_for_rollup(20)
