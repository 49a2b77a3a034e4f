from importlib import metadata

import pytest

from bbw_gym.agent import AgentSpec, agent_specs

TWIN = [AgentSpec("ucb1", "", print)]


@pytest.mark.parametrize(
    ("value", "message"),
    [(f"{__name__}:TWIN", "two installed agents are called 'ucb1'"), ("nowhere:A", "in nowhere:A")],
)
def test_a_faulty_plug_in_is_named(value, message, monkeypatch):
    group = "bbw_gym.agents"
    entries = [*metadata.entry_points(group=group), metadata.EntryPoint("mine", value, group)]
    monkeypatch.setattr(metadata, "entry_points", lambda group: entries)
    with pytest.raises((ValueError, ImportError), match=message):
        agent_specs.__wrapped__()


def test_a_misspelt_structure_is_refused():
    with pytest.raises(ValueError, match="did you mean 'features'"):
        AgentSpec("mine", "", print, reads=("feature",))
