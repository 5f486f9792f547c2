"""Saves a model of every kind and method, with its scores and figures. Run once at a release, and never again.

python tests/released/freeze.py tests/released/format-N
"""

import gzip
import json
import sys
from pathlib import Path

import polars as pl

import segment as sg

NUMBERS = ["first_term_gpa", "age", "unmet_need"]
WORDS = ["load", "housing", "college", "first_generation"]
TWO_VALUED = ["load", "housing", "first_generation"]


def typed_by_hand(students):
    """The same students, as a person would type them."""
    return students.select(
        "retained",
        attendance=(pl.col("first_term_gpa") * 25).round(1).cast(pl.String) + "%",
        share=(pl.col("first_term_gpa") / 4).round(3),
        need="$" + pl.col("unmet_need").cast(pl.String),
        gpa=pl.col("first_term_gpa").cast(pl.String).str.replace(".", ",", literal=True),
        minutes=(pl.col("first_term_gpa") * 60).round().cast(pl.Int64).cast(pl.String) + " min",
        day=pl.col("registered").dt.strftime("%d/%m/%Y"),
    )


def models(students, typed):
    few, small = students.head(80), {"min_parent": 40, "min_child": 15}
    for method in ("chaid", "exhaustive_chaid", "cart", "quest"):
        yield f"tree-{method}", sg.tree(students, "retained", method=method, **small)
    validated = sg.tree(students, "retained", max_leaves=4, costs={"no": {"yes": 3}}, **small)
    yield "validation", validated.validate(folds=3)
    yield "tree-validated", validated
    yield "tree-steered", validated.split(0, "registered", cuts=["2025-06-01"]).split(1, "college")
    yield "tree-pruned", sg.tree(students, "retained", method="cart", prune=True, **small)
    yield "tree-amounts", sg.tree(students, "first_term_gpa", weight="age", **small)
    yield "tree-ordinal", sg.tree(students, "family_income", frequency="age", max_depth=2)
    yield "tree-classes", sg.tree(students, "college", force_first="housing", priors="equal", **small)
    for method in ("chaid", "optimal", "mdlp"):
        yield f"bins-{method}", sg.discretize(students, target="retained", method=method)
    for method in ("quantile", "width", "jenks"):
        yield f"bins-{method}", sg.discretize(students, method=method, max_bins=3)
    special = {"special": {"unmet_need": [0]}, "into": "woe"}
    yield "bins-groups", sg.discretize(students, ["load", "family_income", "unmet_need"], target="retained", **special)
    yield "bins-amounts", sg.discretize(students, "high_school_gpa", target="first_term_gpa", into="numbers")
    yield "typed-bins", sg.discretize(typed, max_bins=3)
    yield "typed-tree", sg.tree(typed, "retained", force_first="attendance", **small)
    for method in ("kmeans", "kmedoids", "friedman_rubin", "hierarchical", "diana"):
        yield f"cluster-{method}", sg.cluster(few, NUMBERS, method=method, k=3)
    yield "cluster-mixture", sg.cluster(few, ["first_term_gpa", "high_school_gpa"], method="mixture", k=2)
    yield "cluster-dbscan", sg.cluster(few, NUMBERS, method="dbscan")
    for method in ("twostep", "kprototypes"):
        yield f"cluster-{method}", sg.cluster(few, NUMBERS + WORDS, method=method, k=3)
    for method in ("kmodes", "latent_class"):
        yield f"cluster-{method}", sg.cluster(few, WORDS, method=method, k=2)
    yield "cluster-mona", sg.cluster(few, TWO_VALUED, method="mona", k=2)
    yield "result-outside", sg.cluster(few, NUMBERS, method="kmeans", k=2).compare("retained")
    for method in ("logistic", "discriminant"):
        yield f"analysis-{method}", sg.classify(few, "retained", ["first_term_gpa", "housing"], method=method)
    yield "analysis-ols", sg.regress(students, "first_term_gpa", ["high_school_gpa", "load"], by="housing")
    for method in ("pca", "mds"):
        yield f"analysis-{method}", sg.reduce(few, NUMBERS, method=method)
    yield "analysis-correspondence", sg.reduce(students, ["college", "family_income"], method="correspondence")
    for method in ("pearson", "spearman", "kendall"):
        yield f"analysis-{method}", sg.correlate(few, NUMBERS, method=method)
    yield "result-compare", sg.compare(students, "retained", ["first_term_gpa", "load"])
    yield "peers", sg.peers(few.select("student_id", *NUMBERS), "S100001")
    yield "distances", sg.distances(few.head(8), NUMBERS + WORDS)
    yield "confusion", sg.confusion(students["retained"], validated.predict(students)["p_no"], event="no")


def figures_of(model):
    """Its statistics and tables, as JSON holds them."""
    tables = {name: table.to_dict(as_series=False) for name, table in model.tables.items()}
    return json.loads(json.dumps({"stats": dict(model.stats), "tables": tables, "notes": model.notes}, default=str))


def freeze_figures(folder):
    figures = {file.stem: figures_of(sg.load(file)) for file in sorted(folder.glob("*.json"))}
    (folder / "figures.gz").write_bytes(gzip.compress(json.dumps(figures).encode(), mtime=0))


def freeze(folder):
    folder.mkdir()
    students = sg.example("retention").head(600)
    typed_by_hand(students).write_csv(folder / "typed.csv", separator=";")
    new = sg.example("retention").tail(120).with_columns(pl.col("college").replace("Health", "Music"))
    new.write_csv(folder / "rows.csv")
    for name, model in models(students, folder / "typed.csv"):
        model.save(folder / f"{name}.json")
        try:
            scores = model.predict(folder / ("typed.csv" if name.startswith("typed") else "rows.csv"))
        except sg.SegmentError:
            continue
        scores.write_parquet(folder / f"{name}.parquet")


if __name__ == "__main__":
    freeze(Path(sys.argv[1]))
    freeze_figures(Path(sys.argv[1]))
