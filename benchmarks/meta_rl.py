"""Run examples/meta_rl.py, and print its comparison as Markdown. It needs the sb3 extra.

Run: python benchmarks/meta_rl.py
"""

import runpy
import sys
import tempfile
from contextlib import chdir, redirect_stdout
from pathlib import Path

from common import print_header, print_row

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "meta_rl.py"


def main():
    with tempfile.TemporaryDirectory() as folder, chdir(folder), redirect_stdout(sys.stderr):
        summary = runpy.run_path(str(EXAMPLE))["main"]().summary()
    print_header("agent", "mean regret", "its 95% interval", "worst bandit")
    for row in summary.sort_values("mean").itertuples():
        interval = f"{row.low:.1f} to {row.high:.1f}"
        print_row(row.agent, f"{row.mean:.1f}", interval, f"{row.worst:.1f}")


if __name__ == "__main__":
    main()
