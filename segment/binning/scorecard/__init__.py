"""Points for each bin, which add up to a score."""
