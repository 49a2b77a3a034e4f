"""Specialists for worlds that hold still between changes."""
