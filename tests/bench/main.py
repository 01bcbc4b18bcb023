"""Times graft beside its peers and prints one Markdown table for each suite.

A suite is a module in suites/. Its docstring is the table's caption, and its `rows(bench)` yields
`report.Row`s from the measurements that `measure.Bench` offers. A suite with other columns has a `HEADER`,
and yields lines.
"""

import argparse
import importlib
import os
import pkgutil
import sys
import tempfile
from pathlib import Path

import report
from measure import Bench, BenchError


def main() -> None:
    known = [module.name for module in pkgutil.iter_modules([str(Path(__file__).with_name("suites"))])]
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__.splitlines()[0])
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(known)} (default: all)")
    parser.add_argument(
        "--quick", action="store_true", help="small graphs, one run each: a check, not a result"
    )
    args = parser.parse_args()
    for name in set(args.suites) - set(known):
        parser.error(f"there is no suite '{name}'; choose from {', '.join(known)}")

    cache = Path(os.environ["GRAFT_CACHE"])
    print(report.preamble(args.quick))
    # Outputs go to the disk that holds the inputs, for graft and its peers alike.
    with tempfile.TemporaryDirectory(dir=cache, prefix="bench-") as scratch:
        bench = Bench(Path(os.environ["GRAFT"]), cache, Path(scratch), args.quick)
        for name in args.suites or known:
            suite = importlib.import_module(f"suites.{name}")
            header = getattr(suite, "HEADER", report.HEADER)
            print(f"\n## {name}\n\n{suite.__doc__.strip()}\n\n{header}", flush=True)
            for row in suite.rows(bench):
                print(row, flush=True)


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"bench: {error}")
