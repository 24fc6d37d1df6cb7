"""Run Roost and tmux side by side, and print the figures as a Markdown table. Linux only."""

import argparse
import tempfile
from pathlib import Path

from tests.bench import report
from tests.bench.cases import CASES


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}; all by default")
    parser.add_argument("--quick", action="store_true", help="less data and fewer rounds, for use while tuning")
    options = parser.parse_args()
    if unknown := [name for name in options.cases if name not in CASES]:
        parser.error(f"no case named {unknown[0]!r}; choose from {', '.join(CASES)}")

    print(report.hardware())
    if options.quick:
        print("\nA quick run: the work is smaller than the targets assume.")
    print(f"\n{report.HEADER}", flush=True)
    for name in options.cases or CASES:
        with tempfile.TemporaryDirectory(prefix="bench-") as folder:
            for row in CASES[name](Path(folder), options.quick):
                print(row, flush=True)


if __name__ == "__main__":
    main()
