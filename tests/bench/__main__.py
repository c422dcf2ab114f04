"""Runs the benchmarks: each is a file here, bench_NAME.py, with a function run(report)."""
import argparse
import importlib
import sys
from pathlib import Path

from .report import Report, describe_machine

names = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
parser = argparse.ArgumentParser(prog="scripts/bench")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(names)}")
chosen = parser.parse_args().names or names
if unknown := set(chosen) - set(names):
    parser.error(f"no benchmark is called {', '.join(unknown)}; choose from {', '.join(names)}")

print(describe_machine())
report = Report()
for name in chosen:
    module = importlib.import_module(f"bench.bench_{name}")
    print(f"\n{name}: {module.__doc__.splitlines()[0]}", flush=True)
    module.run(report)
print(f"\n{report.met} targets met, {report.missed} missed, {report.skipped} benchmarks skipped")
sys.exit(1 if report.missed else 0)
