"""Where the rows are. A source only profiles and counts."""
