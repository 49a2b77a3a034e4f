"""Running agents in worlds, and the results and statistics of those runs."""
