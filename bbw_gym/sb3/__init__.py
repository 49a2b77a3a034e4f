"""Stable-Baselines3 in both directions: its models in ``compare``, and our agents in its tools."""

from typing import TYPE_CHECKING

from bbw_gym.support.extras import require_extra

if TYPE_CHECKING or require_extra("stable_baselines3", "sb3"):
    from bbw_gym.sb3.agent_as_model import SB3Agent
    from bbw_gym.sb3.callback import RegretCallback
    from bbw_gym.sb3.model_as_agent import frozen, online

__all__ = ["RegretCallback", "SB3Agent", "frozen", "online"]
