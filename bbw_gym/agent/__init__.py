"""What an agent is, how one is made by name, and how it is served and saved."""

from bbw_gym.agent.making import make_agent
from bbw_gym.agent.specs import Agent, AgentSpec, Need, agent_specs, agents_for
from bbw_gym.agent.wrapped.env_view import problem_of

__all__ = ["Agent", "AgentSpec", "Need", "agent_specs", "agents_for", "make_agent", "problem_of"]
