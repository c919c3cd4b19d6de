"""Every figure of docs/performance.md. Each benchmark runs in its own process, one after another."""

import argparse
import subprocess
import sys

from benchmarks.tables import add_data_option

ON_TABLES = ("nested_grid", "auto", "study", "sweep", "scale")  # these take --data
ON_DEVICE = (*ON_TABLES, "metrics")
ALL = (*ON_DEVICE, "coverage", "loading", "report", "cluster")
QUICK_ON_A_GPU = ("nested_grid", "metrics")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of {', '.join(ALL)}")
    add_data_option(parser)
    args = parser.parse_args()
    for name in args.names or (QUICK_ON_A_GPU if args.device == "cuda" else ALL):
        flags = ["--quick"] * args.quick + ["--device", args.device] * (name in ON_DEVICE)
        if args.data and name in ON_TABLES:
            flags += ["--data", str(args.data)]
        if name == "auto" and args.data and args.device == "cpu" and not args.quick:
            flags += ["--plot", "docs/images/auto.svg"]
        print(f"\n## {name}", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *flags], check=True)


main()
