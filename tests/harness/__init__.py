"""What the tests and benchmarks need to run cpc's programs as a user would."""
from .client import as_user, cpc, cpc_command, cpc_lines, run_cpc
from .daemon import Daemon
from .paths import BUILD, CPC, CPCD, SOURCE, public, scratch_directory
from .varlink import Varlink, VarlinkError
from .waiting import TIMEOUT, wait_until
from .program import Program, run_program, program_path

__all__ = [
    "BUILD", "CPC", "CPCD", "SOURCE", "TIMEOUT", "Daemon", "Varlink", "VarlinkError", "Program", "as_user",
    "cpc", "cpc_command", "cpc_lines", "public", "run_cpc", "run_program", "scratch_directory",
    "wait_until", "program_path",
]
