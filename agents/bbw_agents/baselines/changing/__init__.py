"""Algorithms for worlds that are stochastic between a few changes."""
