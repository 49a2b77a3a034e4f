"""Algorithms for adversarial worlds."""
