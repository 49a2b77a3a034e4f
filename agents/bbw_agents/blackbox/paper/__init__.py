"""The corrals and the bases as they are published."""
