"""The results of many runs, and the statistics that follow from them."""
