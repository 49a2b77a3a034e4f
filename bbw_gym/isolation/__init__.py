"""Giving each run, and each episode of a user's function, its own copy of the user's state."""
