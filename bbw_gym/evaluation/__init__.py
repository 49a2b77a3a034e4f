"""What policies and agents would have earned, judged from a log of other decisions."""
