"""Specialists: other agents or models, whose advice the corral follows while it is good."""
