"""The algorithms that the blackbox is compared with."""
