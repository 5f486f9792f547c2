"""Every verb, on every kind of bad table, gives a result that prints, scores and saves, or one clear error."""

import numpy as np
import polars as pl
import pytest

import segment as sg

NUMBERS = ["a", "b", "c"]
CLUSTERERS = ["twostep", "kmeans", "kmedoids", "kprototypes", "friedman_rubin", "hierarchical", "diana", "mixture"]


def call(verb, *arguments, **settings):
    return lambda data: verb(data, *arguments, **settings)


VERBS = {
    **{m: call(sg.tree, "y", method=m, min_parent=10, min_child=5) for m in ("chaid", "cart", "quest")},
    **{f"{m} of amounts": call(sg.tree, "a", method=m, min_parent=10, min_child=5) for m in ("chaid", "cart")},
    "lazy tree": lambda data: sg.tree(data.lazy(), "y", min_parent=10, min_child=5),
    "lazy bins": lambda data: sg.discretize(data.lazy(), target="y"),
    **{f"{m} bins": call(sg.discretize, target="y", method=m) for m in ("chaid", "optimal")},
    **{f"{m} bins": call(sg.discretize, NUMBERS, method=m) for m in ("quantile", "jenks")},
    **{m: call(sg.cluster, NUMBERS, method=m, k=2) for m in CLUSTERERS},
    "kmodes": call(sg.cluster, ["kind", "y"], method="kmodes", k=2),
    "mona": call(sg.cluster, ["y"], method="mona", k=2),
    "latent_class": call(sg.cluster, ["kind", "y"], method="latent_class", k=1),
    "default cluster": call(sg.cluster),
    "unstandardized": call(sg.cluster, NUMBERS, method="kmedoids", standardize=None, k=2),
    "dbscan": call(sg.cluster, NUMBERS, method="dbscan"),
    "distances": call(sg.distances),
    "peers": call(sg.peers, "row 0", label="name"),
    **{m: call(sg.classify, "y", method=m) for m in ("logistic", "discriminant")},
    "compare": call(sg.compare, "y", folds=2),
    "ols": call(sg.regress, "a"),
    **{m: call(sg.reduce, NUMBERS, method=m) for m in ("pca", "factor", "mds")},
    "correspondence": call(sg.reduce, ["kind", "y"], method="correspondence"),
    **{m: call(sg.correlate, NUMBERS, method=m) for m in ("pearson", "kendall")},
}
SPOILED = {
    "no rows": lambda data: data.clear(),
    "one row": lambda data: data.head(1),
    "two rows": lambda data: data.head(2),
    "one class": lambda data: data.with_columns(y=pl.lit("yes")),
    "equal rows": lambda data: data[[0] * 40],
    "all blank": lambda data: data.clear(40),
    "a blank column": lambda data: data.with_columns(b=pl.lit(None, pl.Float64)),
    "infinities": lambda data: data.with_columns(data[c].clone().scatter([3, 4], [np.inf, -np.inf]) for c in "ab"),
    "huge": lambda data: data.with_columns(pl.col(NUMBERS) * 1e200),
    "tiny": lambda data: data.with_columns(pl.col(NUMBERS) * 1e-200),
    "a pattern for a name": lambda data: data.rename({"kind": "*"}),
    "odd names": lambda data: data.with_columns(
        pl.Series(name, np.random.default_rng(i).normal(size=data.height))
        for i, name in enumerate(["a.*", "cluster", "<b>\"$x$'", "term", "n", "prediction"])
    ),
}

CANNOT_SCORE = {"distances", "peers", "compare", "mds", "correspondence", "pearson", "kendall"}
OF_CLASSES = {"logistic", "discriminant", "compare"}
CHOOSE_COLUMNS = {"lazy bins", "chaid bins", "optimal bins", "default cluster", "distances", "peers", "ols"}
NAME_NUMBERS = {*CLUSTERERS, "unstandardized", "dbscan", "pca", "factor", "mds", "pearson", "kendall"}
# Splits and bins need only the order of a predictor's values. These do arithmetic on them.
ARITHMETIC = NAME_NUMBERS | {"default cluster", "distances", "peers", "logistic", "discriminant", "ols"}
ARITHMETIC |= {"chaid of amounts", "cart of amounts"}
NEED_VARIETY = {*CLUSTERERS, *OF_CLASSES, *CHOOSE_COLUMNS}
NEED_VARIETY |= {"kmodes", "mona", "unstandardized", "pca", "factor", "mds", "correspondence"}
NO_VARIETY = "distinct row|no usable|no column of numbers|two or more classes|apart|do not differ|two (complete )?rows"
# The verbs that must refuse each table, and the reason that they must give. Every other verb must work.
REFUSED = {
    "no rows": (set(VERBS), "no rows"),
    "one row": (NEED_VARIETY | {"dbscan"}, f"{NO_VARIETY}|min_points|more complete rows"),
    "two rows": (  # both are of one class
        {*OF_CLASSES, "mona", "correspondence", "ols", "friedman_rubin", "mixture"}
        | {"lazy bins", "chaid bins", "optimal bins", "factor"},
        f"{NO_VARIETY}|at least 5|cannot be identified|cannot support|more complete rows",
    ),
    "one class": ({*OF_CLASSES, "mona", "correspondence"}, NO_VARIETY),
    "equal rows": (NEED_VARIETY, f"{NO_VARIETY}|a constant"),
    "all blank": (set(VERBS) - {"quantile bins", "jenks bins"}, "No row of the data|no usable column"),
    "a blank column": (NAME_NUMBERS, "'b' has no values"),
    "infinities": (ARITHMETIC, "'a' holds infinite"),
    "huge": (ARITHMETIC, "'a' .*(huge|outside the limits)"),
    "tiny": (ARITHMETIC, "'a' .*(tiny|outside the limits)"),
    "a pattern for a name": (set(VERBS), "taken for a pattern"),
    "odd names": (set(), ""),
}


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(80, 3)) + 3 * (group := rng.integers(0, 2, 80))[:, None]
    return pl.DataFrame(values, NUMBERS).with_columns(
        kind=rng.choice([*"uvw"], 80),
        y=np.where(group ^ (rng.random(80) < 0.2), "yes", "no"),
        name=pl.format("row {}", pl.int_range(80)),
    )


@pytest.mark.parametrize("spoil", SPOILED)
@pytest.mark.parametrize("verb", VERBS)
def test_a_result_or_one_clear_error(data, verb, spoil, tmp_path):
    bad = SPOILED[spoil](data)
    refusing, reason = REFUSED[spoil]
    if verb in refusing:
        with pytest.raises(sg.SegmentError, match=reason) as refusal:
            VERBS[verb](bad)
        assert "of the plugin" not in str(refusal.value)  # that is a crash, caught and named
        return
    model = VERBS[verb](bad)
    assert " nan" not in str(model).lower()
    model.save(tmp_path / "m.json")
    assert sg.load(tmp_path / "m.json").page().title == model.page().title
    if verb in CANNOT_SCORE:
        with pytest.raises(sg.SegmentError, match=r"cannot (score|place new) rows"):
            model.predict(bad)
    else:
        assert model.predict(bad).height == bad.height


@pytest.mark.parametrize("spoil", [name for name in SPOILED if name != "a pattern for a name"])
def test_inspect_describes_every_column(data, spoil):
    bad = SPOILED[spoil](data)
    assert sg.inspect(bad)["column"].to_list() == bad.columns


@pytest.mark.parametrize("scale", [1e-90, 1e90])
@pytest.mark.parametrize("verb", ["chaid", "cart", "quest", "lazy tree", "logistic", "discriminant", *CLUSTERERS])
def test_the_scale_of_a_column_changes_nothing(data, verb, scale):
    scaled = data.with_columns(pl.col(NUMBERS) * scale)
    ours, theirs = (VERBS[verb](frame).predict(frame) for frame in (scaled, data))
    assert ours[:, 0].equals(theirs[:, 0])


@pytest.mark.parametrize("verb", [*CLUSTERERS, "dbscan", "logistic", "discriminant", "pca"])
def test_a_new_value_past_the_limits_is_missing_and_reported(data, verb):
    model = VERBS[verb](data)
    beyond, blank = (data.with_columns(data["a"].clone().scatter([3, 4], v)) for v in ([np.inf, -1e300], None))
    with pytest.warns(sg.SegmentWarning, match="2 infinite or huge values"):
        assert model.predict(beyond).equals(model.predict(blank))


def test_arguments_of_the_wrong_kind(data):
    tree, bins, ward = (VERBS[name](data) for name in ("chaid", "quantile bins", "hierarchical"))
    for wrong in (sg.load, tree.save, tree.report, tree.draw, tree.to_sql, lambda _: ward.cut("x")):
        with pytest.raises(sg.SegmentError):
            wrong(None)
    for compare_with in (tree.drift, bins.stability):
        with pytest.raises(sg.SegmentError, match="no rows"):
            compare_with(data.clear())


def test_integers_of_128_bits(data):
    whole = data.with_columns((pl.col("a") * 3).round().cast(pl.Int64))
    wide = whole.with_columns(pl.col("a").cast(pl.Int128))
    assert VERBS["chaid"](wide).predict(wide).equals(VERBS["chaid"](whole).predict(whole))
    assert sg.read(pl.DataFrame([pl.Series("id", [2**100], pl.Int128)]))["id"].item() == str(2**100)
