"""What an env's wrappers do to the problem that an agent meets."""
