"""Spreading runs over processes, and limiting their time."""
