"""Commands for the analyses."""

from collections.abc import Callable
from functools import partial

import polars as pl

from segment.analysis.comparison import METHODS, compare
from segment.analysis.supervised import ClassifyOptions, RegressOptions, classify, regress
from segment.analysis.unsupervised import ReduceOptions, correlate, reduce
from segment.base.errors import SegmentError
from segment.base.wording import listed
from segment.cli.arguments import Command, Given, Parser
from segment.cli.fitting import add_data, add_method, add_target, fit_and_deliver
from segment.cli.output import tell_notes
from segment.cli.points import add_space
from segment.clustering.model import Clustering
from segment.io.table import Table
from segment.loading.saved import load
from segment.models.model import Model
from segment.registry.settings import Settings

_PREDICTORS = ("predictors", "The columns to predict from. Default: all that are usable.")
_COLUMNS = ("columns", "The columns to use. Default: all that suit the method.")


def _classify(parser: Parser) -> None:
    add_data(parser, *_PREDICTORS)
    add_target(parser)
    add_method(parser, "analysis", "logistic", ClassifyOptions, verb="classify")


def _regress(parser: Parser) -> None:
    add_data(parser, *_PREDICTORS)
    add_target(parser, event=False)
    parser.flag(
        "by", "Also fit each group of this column, or of a saved clustering (.json), on its own.", metavar="COLUMN"
    )
    add_method(parser, "analysis", "ols", RegressOptions, verb="regress")


def _reduce(parser: Parser) -> None:
    add_data(parser, *_COLUMNS)
    parser.flag(
        "colour", "Colour the map by this column, or by a saved clustering (.json).", "--color", metavar="COLUMN"
    )
    add_space(parser)
    add_method(parser, "analysis", "pca", ReduceOptions, verb="reduce")


def _correlate(parser: Parser) -> None:
    add_data(parser, *_COLUMNS, scored=False)
    parser.names("control", "Give partial correlations, holding these columns fixed.")
    add_method(parser, "analysis", "pearson", Settings, verb="correlate")


def _compare(parser: Parser) -> None:
    add_data(parser, *_PREDICTORS, scored=False)
    add_target(parser)
    parser.heading("comparison")
    parser.names("methods", f"Trees and classifiers to compare. Default: {listed(METHODS)}.", "NAME")
    parser.flag("folds", "Default: 10.", type=int, metavar="K")
    parser.flag("seed", "Fixes the folds.", type=int, metavar="N")


def _fit_with_groups(verb: Callable[..., Model], flag: str, given: Given) -> None:
    path = given.get(flag)
    if path is None or not path.lower().endswith(".json"):
        fit_and_deliver(verb, given)
        return
    clustering = load(path)
    if not isinstance(clustering, Clustering):
        raise SegmentError(f"--{flag} takes a column or a saved clustering, and {path} is neither.")

    def clusters_of(table: Table) -> pl.Series:
        scores = clustering._score(table)
        tell_notes("While placing rows in clusters", map(str, scores.notes))
        return scores.frame["cluster"]

    given[flag] = clusters_of
    fit_and_deliver(verb, given, None, path)


COMMANDS = [
    Command("classify", "Logistic regression or discriminant analysis.", _classify, partial(fit_and_deliver, classify)),
    Command(
        "compare",
        "Cross-validate trees and other classifiers on the same folds.",
        _compare,
        partial(fit_and_deliver, compare),
    ),
    Command("regress", "Linear regression.", _regress, partial(_fit_with_groups, regress, "by")),
    Command(
        "reduce",
        "Principal components, factor analysis, correspondence analysis or MDS.",
        _reduce,
        partial(_fit_with_groups, reduce, "colour"),
    ),
    Command("correlate", "Correlations between columns.", _correlate, partial(fit_and_deliver, correlate)),
]
