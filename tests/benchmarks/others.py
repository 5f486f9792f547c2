"""Work that is no single call of a verb. Each takes a scratch folder, and returns our call and the peer's, if any."""

import tempfile
from functools import partial
from itertools import product

import peers
import polars as pl
from synthetic import blobs, students
from timing import SEGMENT, command

import segment as sg


def read(folder, rows, suffix="csv"):
    path, part = folder / f"students.{suffix}", students(rows // 10)
    if suffix == "csv":
        with path.open("wb") as stream:
            for i in range(10):
                part.write_csv(stream, include_header=i == 0)
    else:
        getattr(pl.concat([part] * 10), f"write_{'excel' if suffix == 'xlsx' else suffix}")(path)
    readers = {"csv": pl.read_csv, "parquet": pl.read_parquet, "xlsx": pl.read_excel}
    return partial(sg.read, path), partial(readers[suffix], path)


def validate(folder):
    from sklearn.model_selection import cross_val_score
    from sklearn.tree import DecisionTreeClassifier

    data, peer = students(50_000), DecisionTreeClassifier(max_depth=5, min_samples_leaf=50)
    tree = sg.tree(data, "y")
    return tree.validate, lambda: cross_val_score(peer, peers.coded(data), data["y"], cv=10, n_jobs=-1)


def grow_and_validate(folder):
    import lightgbm

    data = students(200_000)
    settings = {"objective": "binary", "metric": "auc", "num_leaves": 200, "min_data_in_leaf": 50, "verbose": -1}

    def peer():
        rows = lightgbm.Dataset(peers.coded(data), peers.outcome(data), categorical_feature=peers.text_places(data))
        return lightgbm.cv(settings, rows, 1, nfold=10)

    return lambda: sg.tree(data, "y").validate(), peer


def choose_mixture(folder):
    from sklearn.mixture import GaussianMixture

    data = blobs(3_000, 6, 4)
    values, grid = data.to_numpy(), list(product(range(1, 10), ("full", "tied", "diag", "spherical")))
    return (
        partial(sg.cluster, data, method="mixture"),
        lambda: min(GaussianMixture(k, covariance_type=c, random_state=0).fit(values).bic(values) for k, c in grid),
    )


def segment_report(folder):
    data = students(50_000)

    def job():
        model = sg.cluster(data, exclude="y", k=4)
        model.compare("y")
        model.report(folder / "segments.html")

    return job, None


def decide(folder, step):
    data = students(200_000)
    tree = sg.tree(data, "y")
    tree.validate()
    steps = {
        "shortlist": partial(tree.shortlist, data, 1000),
        "payoff": partial(tree.payoff, data, value=9000, cost=400, saved=0.2),
        "change": partial(tree.change, data[:100_000], data[100_000:]),
        "groups": partial(tree.validate, by=data.columns[0]),
        "ceiling": partial(tree.validate, ceiling=True),
        "refresh": partial(tree.refresh, data),
    }
    return steps[step], None


def from_bins(folder, step):
    data = students(200_000)
    bins = sg.discretize(data, target="y", categories=True)
    steps = {"validate": bins.validate, "scorecard": bins.scorecard, "predict": partial(bins.scorecard().predict, data)}
    return steps[step], None


def hand_over(folder, name):
    tree = sg.tree(students(20_000), "y")
    tree.validate()
    return partial(tree.report if name.startswith("report") else tree.export, folder / name), None


def whole(folder, verb, **keywords):
    return partial(getattr(sg, verb), students(50_000), **keywords), None


def parquet_files(folder, millions):
    """Each file holds the same million rows, to spare the disk."""
    students(1_000_000).write_parquet(first := folder / "0.parquet")
    for i in range(1, millions):
        (folder / f"{i}.parquet").hardlink_to(first)
    return str(folder / "*.parquet")


def lazy_fit(folder, millions, verb="tree", in_duckdb=False):
    import duckdb

    files = parquet_files(folder, millions)
    return partial(getattr(sg, verb), duckdb.read_parquet(files) if in_duckdb else files, target="y"), None


def lazy_predict(folder):
    files, tree = parquet_files(folder, 10), sg.tree(students(100_000), "y")
    return lambda: tree.predict(files).sink_parquet(folder / "scored"), None


def first_run(folder, words):
    """numba's cache is empty each time."""
    sg.example().write_csv(file := folder / "students.csv")
    run = partial(command, SEGMENT, words[0], file, *words[1:])
    return lambda: run(NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder)), None


def start_up(folder):
    sg.tree(students(5_000), "y").save(saved := folder / "tree.json")
    return partial(command, SEGMENT, "sql", saved), None


OTHERS = {  # name -> (the race, the peer's name)
    "Read a 1 MB CSV": (partial(read, rows=4_000), "polars"),
    "Read a 10 MB CSV": (partial(read, rows=40_000), "polars"),
    "Read a 100 MB CSV": (partial(read, rows=400_000), "polars"),
    "Read a 1 GB CSV": (partial(read, rows=3_800_000), "polars"),
    "Read 400,000 rows of Parquet": (partial(read, rows=400_000, suffix="parquet"), "polars"),
    "Read 20,000 rows of Excel": (partial(read, rows=20_000, suffix="xlsx"), "polars"),
    "Inspect 50,000 rows": (partial(whole, verb="inspect"), ""),
    "Validate CHAID in 10 folds, 50,000 rows": (validate, "scikit-learn"),
    "Grow CHAID and validate it, 200,000 rows": (grow_and_validate, "LightGBM, cv"),
    "Choose a mixture's k and model, 3,000 rows": (choose_mixture, "scikit-learn, a grid"),
    "A segment report, with its verdict, 50,000 rows": (segment_report, ""),
    "Decide: validate by groups, 200,000 rows": (partial(decide, step="groups"), ""),
    "Decide: validate with a ceiling, 200,000 rows": (partial(decide, step="ceiling"), ""),
    "Decide: shortlist from 200,000 rows": (partial(decide, step="shortlist"), ""),
    "Decide: payoff for 200,000 rows": (partial(decide, step="payoff"), ""),
    "Decide: change between cohorts of 100,000 rows": (partial(decide, step="change"), ""),
    "Decide: refresh on 200,000 rows": (partial(decide, step="refresh"), ""),
    "Bins: validate in 10 folds, 200,000 rows": (partial(from_bins, step="validate"), ""),
    "Bins: make a scorecard, 200,000 rows": (partial(from_bins, step="scorecard"), ""),
    "Bins: score with a scorecard, 200,000 rows": (partial(from_bins, step="predict"), ""),
    **{
        f"Hand over a tree: {name}": (partial(hand_over, name=name), "")
        for name in ("report.html", "report.pptx", "report.xlsx", "tree.sps", "tree.pmml", "tree.xlsx")
    },
    "Compare the classifiers in 10 folds, 50,000 rows": (partial(whole, verb="compare", target="y"), ""),
    "Lazy CHAID, 10 million rows of Parquet": (partial(lazy_fit, millions=10), ""),
    "Lazy CHAID, 100 million rows of Parquet": (partial(lazy_fit, millions=100), ""),
    "Lazy CHAID in DuckDB, 10 million rows": (partial(lazy_fit, millions=10, in_duckdb=True), ""),
    "Lazy discretize, 10 million rows": (partial(lazy_fit, millions=10, verb="discretize"), ""),
    "Lazy predict to Parquet, 10 million rows": (lazy_predict, ""),
    "First command after installing: CHAID": (partial(first_run, words=["tree", "--target", "retained"]), ""),
    "First command after installing: CART": (
        partial(first_run, words=["tree", "--target", "retained", "--method", "cart"]),
        "",
    ),
    "First command after installing: cluster": (partial(first_run, words=["cluster"]), ""),
    "The command `segment sql`": (start_up, ""),
}
