"""Reading a log of past decisions, and checking it against a problem."""
