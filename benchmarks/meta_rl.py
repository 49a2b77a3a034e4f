"""Run examples/meta_rl.py with several training seeds, and print Markdown. It needs the sb3 extra.

Run: python benchmarks/meta_rl.py
"""

import runpy
import sys
import tempfile
from contextlib import chdir, redirect_stdout
from pathlib import Path

import pandas as pd

from common import print_header, print_row

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "meta_rl.py"
TRAINING_SEEDS = range(1, 6)


def summary_of(training_seed):
    summary = runpy.run_path(str(EXAMPLE))["main"](training_seed=training_seed).summary()
    return summary.replace("recurrent PPO", f"recurrent PPO, training seed {training_seed}")


def main():
    with tempfile.TemporaryDirectory() as folder, chdir(folder), redirect_stdout(sys.stderr):
        summary = pd.concat(map(summary_of, TRAINING_SEEDS)).drop_duplicates("agent")
    print_header("agent", "mean regret", "its 95% interval", "worst bandit")
    for row in summary.sort_values("mean").itertuples():
        interval = f"{row.low:.1f} to {row.high:.1f}"
        print_row(row.agent, f"{row.mean:.1f}", interval, f"{row.worst:.1f}")


if __name__ == "__main__":
    main()
