"""Algorithms for stochastic worlds, which trust their averages."""
