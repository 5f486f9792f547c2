"""What is explained: the contract of an outcome, its sums, and the statistics that outcomes share."""
