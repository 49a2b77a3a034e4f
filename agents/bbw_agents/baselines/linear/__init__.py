"""Algorithms that fit a linear model of the reward."""
