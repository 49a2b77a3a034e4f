"""What an agent is, how one is made by name, and how it is served and saved."""

from bbw_gym.agent.making import make_agent, problem_of
from bbw_gym.agent.specs import Agent, AgentSpec, Need, agent_specs, agents_for

__all__ = ["Agent", "AgentSpec", "Need", "agent_specs", "agents_for", "make_agent", "problem_of"]
