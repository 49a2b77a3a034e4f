"""Grading the notebooks that students hand in."""
