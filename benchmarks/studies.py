"""The example studies, as tables of the mean ± its standard error.

Run: python benchmarks/studies.py [flipped] [change]
"""

import tempfile
from pathlib import Path

import bbw_gym
from bbw_agents.evidence.published import CW_OFUL_FIGURES
from common import mean_and_error, print_header, print_row, run_parts

STUDIES = Path(__file__).parents[1] / "examples" / "experiments"


def final_measures(name):
    """The study's measure at the end of each run, by world and agent."""
    study = bbw_gym.Study.from_file(STUDIES / f"{name}.toml")
    with tempfile.TemporaryDirectory() as folder:
        results = study.run(folder)
    if results.failures:
        raise SystemExit(str(results.failures[0]))
    runs = results.final().groupby(["world", "agent"], sort=False)
    return {key: rows[study.measure] for key, rows in runs}


def flipped():
    regrets = final_measures("flipped")
    worlds = {int(world.rpartition("=")[2].strip(" )")): world for world, _ in regrets}
    agents = ["oful", "cw-oful", "linucb", "bobw"]
    print_header(
        "rounds flipped", "OFUL, published", "CW-OFUL, published", *(f"`{a}`" for a in agents)
    )
    for rounds, published in CW_OFUL_FIGURES.items():
        ours = [mean_and_error(regrets[worlds[rounds], agent], digits=1) for agent in agents]
        print_row(rounds, *(f"{value:,}" for value in published), *ours)


def change():
    regrets = final_measures("change")
    worlds, agents = (list(dict.fromkeys(labels)) for labels in zip(*regrets, strict=True))
    print_header("agent", *worlds)
    for agent in agents:
        cells = [mean_and_error(regrets[w, agent]) if (w, agent) in regrets else "" for w in worlds]
        print_row(f"`{agent}`", *cells)


if __name__ == "__main__":
    run_parts(flipped, change)
