"""Schedules: how the table of means changes from round to round."""

REGIMES = ("stochastic", "corrupted", "adversarial")
