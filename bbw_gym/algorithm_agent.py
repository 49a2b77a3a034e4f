"""The class that turns an algorithm of your own into an agent."""

from bbw_gym.agent.algorithm_agent import AlgorithmAgent

__all__ = ["AlgorithmAgent"]
