"""Studies: comparisons that are described in a file, stored as they run, and resumed."""
