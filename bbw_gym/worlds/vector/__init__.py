"""Many copies of a world, stepped in one compiled call."""

from bbw_gym.worlds.vector.env import VectorWorld, make_vec

__all__ = ["VectorWorld", "make_vec"]
