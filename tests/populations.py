"""Synthetic tables that hold one group, or planted clusters. Each is a function of a generator and a number of rows."""

import numpy as np
import polars as pl

SCALE = np.array(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])
LETTERS = np.array(list("qazws"))


def frame(values):
    return pl.DataFrame({f"x{j}": column for j, column in enumerate(values.T)})


def one_factor(rng, n, width, loading):
    return loading * rng.normal(size=(n, 1)) + np.sqrt(1 - loading**2) * rng.normal(size=(n, width))


def turned(rng, values):
    return values @ np.linalg.qr(rng.normal(size=(values.shape[1],) * 2))[0]


def planted(rng, n, k, gap, width=4):
    """Round clusters, all `gap` standard deviations apart; and each row's cluster."""
    truth = rng.integers(k, size=n)
    return frame(turned(rng, np.eye(k, width)[truth] * gap / np.sqrt(2) + rng.normal(size=(n, width)))), truth


def _curved(rng, n):
    x = rng.normal(size=n)
    return frame(np.column_stack([x, 0.7 * x**2 + 0.6 * rng.normal(size=n)]))


def _product(rng, n):
    months, price = rng.uniform(1, 72, n), rng.uniform(20, 120, n)
    return frame(np.column_stack([months, price, months * price]))


def _choices(rng, n):
    tastes = rng.normal(size=(n, 2))
    liking = [1.2 * tastes @ rng.normal(size=(2, 4)) + rng.gumbel(size=(n, 4)) for _ in range(6)]
    return frame(LETTERS[np.argmax(liking, 2).T])


def _mixed(rng, n):
    z = one_factor(rng, n, 5, 0.65)
    z[rng.random(n) < 0.1, 0] = np.nan
    categories = {"a": z[:, 3] > 0.3, "b": LETTERS[np.digitize(z[:, 4], [-0.5, 0.5])], "c": rng.choice(LETTERS, n)}
    return frame(z[:, :3]).fill_nan(None).with_columns(**categories)


def _classes(rng, n):
    chances = rng.dirichlet(np.ones(4), (3, 10))[rng.integers(3, size=n)]
    return frame(LETTERS[(rng.random((n, 10, 1)) > chances.cumsum(2)[:, :, :3]).sum(2)])


ONE_GROUP = {
    "Normal, correlated": lambda rng, n: frame(one_factor(rng, n, 5, 0.7)),
    "Normal, 40 columns": lambda rng, n: frame(one_factor(rng, n, 40, 0.5)),
    "Skewed": lambda rng, n: frame(np.exp(one_factor(rng, n, 4, 0.55))),
    "Heavy tails": lambda rng, n: frame(rng.normal(size=(n, 4)) / np.sqrt(rng.chisquare(3, (n, 1)) / 3)),
    "Five outliers": lambda rng, n: frame(rng.normal(size=(n, 4)) * np.where(np.arange(n) < 5, 8, 1)[:, None]),
    "Uniform": lambda rng, n: frame(rng.random((n, 3))),
    "Uniform, turned": lambda rng, n: frame(turned(rng, rng.random((n, 3)))),
    "Curved": _curved,
    "Two columns and their product": _product,
    "Counts": lambda rng, n: frame(rng.poisson(np.exp(0.5 + 0.6 * rng.normal(size=(n, 1))), (n, 4))),
    "Yes/no items of one factor": lambda rng, n: frame(one_factor(rng, n, 8, 0.7) > 0),
    "Likert items of one factor, as text": lambda rng, n: frame(
        SCALE[np.digitize(one_factor(rng, n, 8, 0.7), [-1.5, -0.7, 0.1, 1])]
    ),
    "Related unordered choices": _choices,
    "Numbers, categories and blanks": _mixed,
}
# With the true k.
CLUSTERED = {
    "Two, 3 SD apart": (2, lambda rng, n: planted(rng, n, 2, 3)[0]),
    "Three, 3 SD apart": (3, lambda rng, n: planted(rng, n, 3, 3)[0]),
    "Three, 4 SD apart": (3, lambda rng, n: planted(rng, n, 3, 4)[0]),
    "Eight, 5 SD apart": (8, lambda rng, n: planted(rng, n, 8, 5, 8)[0]),
    "A tenth, 4.5 SD from the rest": (
        2,
        lambda rng, n: frame(turned(rng, rng.normal(size=(n, 4)) + np.outer(rng.random(n) < 0.1, [4.5, 0, 0, 0]))),
    ),
    "Two, 4 SD apart, with two random categories": (
        2,
        lambda rng, n: planted(rng, n, 2, 4)[0].with_columns(a=rng.random(n) < 0.5, b=rng.choice(LETTERS, n)),
    ),
    "Two classes of six yes/no items": (2, lambda rng, n: frame(rng.random((n, 6)) < rng.choice([0.2, 0.8], (n, 1)))),
    "Three classes of ten choices": (3, _classes),
}
