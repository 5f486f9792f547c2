"""`segment.tree`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, Unpack

import msgspec

from segment.base.keywords import ColumnKeywords, Names, stated, verb
from segment.columns.roles import declare, level_keywords
from segment.io.reading import Data, read_options
from segment.io.table import ReadOptions
from segment.registry.settings import declared
from segment.sources.drawing import source_of
from segment.trees.fitting import Plan
from segment.trees.model import Tree
from segment.trees.recipes import grown_on


@verb
def tree(
    data: Data,
    target: str,
    predictors: Names = None,
    *,
    method: str = "chaid",
    grower: str | None = None,
    outcome: str | None = None,
    event: object = None,
    versus: Literal["rest"] | None = None,
    weight: str | None = None,
    max_depth: int | None = None,
    min_parent: float | str | None = None,
    min_child: float | str | None = None,
    max_leaves: int | None = None,
    intervals: int = 10,
    force_first: str | None = None,
    prune: bool | float | None = None,
    cp: float | None = None,
    costs: Mapping[Any, Mapping[Any, float]] | None = None,
    priors: Literal["data", "equal"] | Mapping[Any, float] | None = None,
    scores: Mapping[Any, float] | None = None,
    seed: int = 0,
    **settings: Unpack[ColumnKeywords],
) -> Tree:
    """Grow a tree that explains `target`.

    Parameters
    ----------
    data : frame, path or lazy data
        A polars or pandas frame, a file, or lazy data.
    target : str
        The column to explain.
    predictors : str or list of str, optional
        The columns to split by. By default, every other usable column.
    method : str, default "chaid"
        "chaid", "exhaustive_chaid", "cart", "quest", "distilled", or another that `methods` lists.
    grower : str, optional
        How the tree is built from splits: "greedy", or "best_subtree", which is the default given `max_leaves`.
    outcome : str, optional
        The kind of outcome: "classes", "amounts", "time", "treatment" or a plugin's. By default, the one that fits.
    event : optional
        The class of interest, by whose rate the segments are ranked.
    versus : "rest", optional
        Take all the target's other classes as one.
    exclude : str or list of str, optional
        Columns to leave out. Here and in other lists of columns, * stands for any text.
    nominal, ordinal, continuous : str or list of str, optional
        Columns whose level is declared, not inferred. `ordinal` may also map a column to its categories in order.
    frequency : str, optional
        A column that says how many cases each row stands for. One that holds fractions is taken as `weight`.
    weight : str, optional
        A column of survey weights. Tests and intervals allow for their design effect, unless `adjust` is "spss".
    time, horizon, censored : optional
        For when the event comes: the column of how long each case was watched, the time that rates are given for, and
        the statuses that mean "still here".
    treatment, control, treated, better, min_arm : optional
        For whom a treatment helps: the column of arms, the two to compare, whether a "lower" or a "higher" outcome is
        the aim, and the fewest cases of each arm in a node.
    max_depth : int, optional
        Levels below the root. By default 3 for CHAID and 5 for CART and QUEST, or deeper given `max_leaves`.
    min_parent, min_child : float, optional
        The fewest cases that may be split, and the fewest in a node: a count, or a share below 1. By default 100 and
        50, or 50 and 25 in a distilled tree.
    max_leaves : int, optional
        Find the best tree of at most this many segments. A distilled tree has 8 by default.
    intervals : int, default 10
        The bins that a number is cut into, for methods like CHAID.
    force_first : str, optional
        Split the root by this column.
    prune : bool or float, optional
        Prune by cross-validation, to the smallest tree within this many standard errors of the least held-out risk.
    cp : float, optional
        Prune splits that remove at most this share of the root's risk for each leaf they add.
    costs : dict, optional
        `{actual: {predicted: cost}}`. An error that is not named costs 1.
    priors : "data", "equal" or dict, optional
        The classes' shares, as `{class: share}`; by default those in the data. Costs and priors do not change how a
        CHAID tree grows.
    scores : dict, optional
        The scores of an ordinal target's classes; by default 1, 2, 3, ...
    seed : int, default 0
        Fixes the folds of cross-validation, and a distilled tree's teacher.
    labels, title, unit : optional
        A codebook, as a file or frame of column, value and label; the report's title; and a word such as "students"
        for the cases.
    sheet, missing, decimal, date_order, separator, encoding, header_row, sample, unweighted : optional
        How the data is read; see `read`.
    **settings
        The method's own settings; `segment tree --help` lists them all. CHAID has `alpha_split` (0.05, the significance
        that a split needs), `alpha_merge` (0.05; groups are merged while their p-value is above it), `adjust` ("full",
        "spss" or "none"), `test`, `merger` ("kass") and `resplit`. CART has `criterion` ("gini", "twoing" or
        "ordered_twoing"), `small_child` ("avoid" or "stop"), `min_improvement` (0.0001) and `surrogates` (5). QUEST has
        `alpha_split` and `surrogates`.

    Examples
    --------
    >>> tree = sg.tree(students, "retained", event="no", max_depth=2, alpha_merge=0.01)
    >>> tree.nodes[0].split.test.column
    'first_term_gpa'
    """
    given = stated(locals(), "target", "predictors", "event", "versus", "weight")
    reading, levels = read_options(given), level_keywords(given)
    plan, wanted = Plan.of(
        given, ["predictors", "event", "versus", "weight", "title", "unit", *levels, *declared(ReadOptions)]
    )
    source = source_of(data, reading)
    forced = None if force_first is None else source.table.resolve(force_first)
    plan = replace(plan, options=msgspec.structs.replace(plan.options, force_first=forced))
    roles = declare(
        source.table,
        target=target,
        columns=predictors,
        weight=weight,
        event=event,
        kept=forced,
        others=wanted.others,
        versus=versus,
        **levels,
    )
    record, training = grown_on(source, plan, wanted, roles)
    return Tree(record, source.table.path, training)
