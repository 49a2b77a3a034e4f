"""The corral of ``bobw`` and its parts, which are tuned for low regret and not proved."""
