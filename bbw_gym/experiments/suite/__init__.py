"""The suite: a fixed set of hard worlds, in which agents are ranked by their worst case."""
