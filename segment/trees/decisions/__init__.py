"""From segments to decisions: a list to call, a change explained, fairness and money."""
