import pandas as pd
import pytest
from typer.testing import CliRunner

from bbw_gym.cli import app, main


def bbw(*arguments):
    return CliRunner().invoke(app, ["evaluate", *arguments], catch_exceptions=False).output


def test_arms_policies_and_agents_are_judged_and_names_stay_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = {"shown": ["[bold]a", "uniform"] * 100, "paid": [1, 0, 1, 1, 1, 0, 0, 0] * 25}
    pd.DataFrame(log).assign(p=0.5, age=[1, 1, 9, 9] * 50).to_csv("log.csv", index=False)
    (tmp_path / "mine.py").write_text(
        "def rule(x):\n    return 'uniform' if x[0] > 5 else '[bold]a'"
    )
    output = bbw(
        *["log.csv", "--action", "shown", "--reward", "paid", "--propensity", "p"],
        *["--feature", "age", "--arm", "[bold]a", "--arm", "uniform"],
        *["--policy", "mine.py:rule", "--agent", "thompson", "--runs", "2"],
    )
    text = " ".join(output.split())
    assert "The log itself earned 0.5000" in text
    assert "always [bold]a weighting 0.7500" in text
    assert "always uniform weighting 0.2500" in text
    assert "mine.py:rule weighting 0.7500" in text
    assert "thompson: over its first 100 rounds" in text


def test_it_asks_for_something_to_evaluate():
    with pytest.raises(ValueError, match="--arm"):
        bbw("log.csv")


@pytest.mark.parametrize(
    ("arms", "typed", "nearest"), [("oak elm", "oka", "oak"), ("1 12", "2", "12")]
)
def test_a_mistyped_arm_fails_with_the_nearest_name(tmp_path, monkeypatch, arms, typed, nearest):
    log = pd.DataFrame({"action": arms.split() * 20, "reward": [0, 1] * 20, "propensity": 0.5})
    log.to_csv(path := tmp_path / "log.csv", index=False)
    monkeypatch.setattr("sys.argv", ["bbw", "evaluate", str(path), "--arm", typed])
    with pytest.raises(SystemExit, match=f"did you mean '{nearest}'"):
        main()


def test_totals_of_an_even_split(tmp_path):
    (path := tmp_path / "log.csv").write_text('action,n,reward\noak,"1,100",88\nelm,"1,100",50\n')
    output = bbw(str(path), "--count", "n", "--propensity", "0.5", "--arm", "oak")
    assert "always oak weighting 0.08000" in " ".join(output.split())


def test_arms_are_compared_with_one_of_them(tmp_path):
    log = {"action": ["old", "new"] * 100, "reward": [0, 1] * 100, "x0": range(200)}
    pd.DataFrame(log).to_csv(path := tmp_path / "log.csv", index=False)
    options = "--propensity 0.5 --arm old --arm new --versus old --doubly-robust"
    text = " ".join(bbw(str(path), *options.split()).split())
    assert "difference_low" in text
    assert "always new doubly robust 1.000" in text
