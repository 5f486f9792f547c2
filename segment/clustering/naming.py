"""What a cluster is called, and how many things a chart can name."""

MOST_CLUSTERS = 12
MOST_TERMS = 16
MOST_LEAVES = 50


def plain_name(number: int) -> str:
    return f"Cluster {number}" if number else "Noise"
