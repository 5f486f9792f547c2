"""A model as one SELECT that treats every row as `predict` does, or shows that it could not."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import msgspec
import polars as pl
from sqlglot import exp

from segment import Binning, Scorecard, SegmentError, Tree
from segment.plugin import Column, ColumnBins, Split, Structure, Test, free_names
from segment_sql.dialects import SOURCE, Dialect, among, case, dialect_named
from segment_sql.terms import Condition, Terms, number

Schema = Mapping[str, pl.DataType]  # of the table, where an engine can tell
_MOST_NAME_BYTES = 63  # PostgreSQL cuts longer names short, which could make two the same


def named(value: exp.Expr, name: str) -> exp.Expr:
    return exp.Alias(this=value, alias=exp.Identifier(this=name, quoted=True))


def added_column(name: str) -> exp.Expr:
    return exp.column(exp.Identifier(this=name, quoted=True), SOURCE)


def every_column() -> exp.Expr:
    return exp.Column(this=exp.Star(), table=exp.to_identifier(SOURCE))


def terms_of(column: Column, dialect: Dialect, schema: Schema | None) -> Terms:
    if schema is None:
        return Terms(column, dialect)
    by_name = {name.lower(): dtype for name, dtype in schema.items()}  # SQL finds a name whatever its case
    if column.name.lower() not in by_name:
        raise SegmentError(
            f"The model needs the column {column.name!r}, which the data lacks. Add it, or rename another."
        )
    return Terms(column, dialect, by_name[column.name.lower()])


def tree_query(model: Tree, table: str, dialect_name: str | None, schema: Schema | None = None) -> str:
    dialect, tree = dialect_named(dialect_name), Structure(model.nodes, model.columns)
    terms = {name: terms_of(tree.columns[name], dialect, schema) for name in tree.used()}

    def leaf_below(node: int) -> exp.Expr:
        split, children = tree.nodes[node].split, tree.nodes[node].children
        if split is None:
            return number(node)
        routes = _split_routes(split, terms)
        while routes and routes[-1][1] == split.fallback:
            routes.pop()
        child = case([(condition, number(children[i])) for condition, i in routes], number(children[split.fallback]))
        if not any(tree.nodes[i].children for i in children):
            return child
        return case([(number(i), leaf_below(i)) for i in children], of=child)

    results = model.predictions
    names = free_names(["node", *results.columns, "fallback"], schema or model.training_columns)
    if dialect.name == "postgres" and len({name.encode()[:_MOST_NAME_BYTES] for name in names.values()}) < len(names):
        raise SegmentError(
            "The target's classes are too long to tell apart in PostgreSQL's column names. Shorten them."
        )
    routed = exp.select(every_column(), named(leaf_below(0), names["node"])).from_(dialect.table(table), copy=False)
    node, added = added_column(names["node"]), []
    for values in results:
        by_leaf = case([(number(i), literal(values[i], dialect)) for i in tree.leaves.tolist()], of=node.copy())
        added.append(named(exp.cast(by_leaf, "DOUBLE") if values.dtype.is_float() else by_leaf, names[values.name]))
    flags = [(reason, dialect.boolean(True)) for reason in _reasons_to_flag(tree, terms, node)]
    added.append(named(case(flags, dialect.boolean(False)), names["fallback"]))
    query = exp.select(every_column(), *added).from_(routed.subquery(SOURCE, copy=False), copy=False)
    return query.sql(dialect.name, pretty=True, copy=False)


def _reasons_to_flag(tree: Structure, terms: Mapping[str, Terms], node: exp.Expr) -> list[Condition]:
    """No test could place the row, or one on its path met a value that is in doubt."""
    reasons: list[tuple[list[int], Condition | None]] = []
    for each in tree.nodes:
        if (split := each.split) and (split.test.groups or split.test.missing is None):
            unplaced = case([(condition, number(0)) for condition, _ in _split_routes(split, terms)], number(1))
            reasons.append((tree.leaves_under(each.children[split.fallback]), unplaced.eq(1)))
    for name, own in terms.items():
        reasons += [(tree.leaves_after(name), own.unreadable()), (tree.leaves_after(name), own.doubtful())]
    return [
        exp.and_(among(node, [number(leaf) for leaf in leaves]), reason, copy=False)
        for leaves, reason in reasons
        if reason is not None
    ]


def bins_query(
    model: Binning,
    table: str,
    dialect_name: str | None,
    into: Any,
    schema: Schema | None = None,
    in_place: bool = False,
) -> str:
    dialect, added = dialect_named(dialect_name), []
    existing, lookups = list(schema or model.training_columns), model.lookups(into)
    names = free_names((values.name for _, values in lookups), existing)
    for (bins, values), name in zip(lookups, names.values(), strict=True):
        value = _by_bin(bins, values, terms_of(bins.column, dialect, schema), dialect)
        added.append(
            named(
                exp.cast(value, "DOUBLE") if values.dtype.is_float() else value, bins.column.name if in_place else name
            )
        )
    selected = [every_column(), *added]
    if in_place:
        binned = {column.alias.lower(): column for column in added}
        selected = [binned.get(name.lower()) or dialect.column(name) for name in existing]
    return exp.select(*selected).from_(dialect.table(table), copy=False).sql(dialect.name, pretty=True, copy=False)


def scorecard_query(model: Scorecard, table: str, dialect_name: str | None, schema: Schema | None = None) -> str:
    dialect, lookups = dialect_named(dialect_name), model.lookups()
    names = free_names(
        [*(values.name for _, values in lookups), "score", model.chance_name], schema or model.training_columns
    )
    *parts, score, chance = names.values()
    points = [
        named(_by_bin(bins, values, terms_of(bins.column, dialect, schema), dialect), name)
        for (bins, values), name in zip(lookups, parts, strict=True)
    ]
    total = reduce(lambda a, b: exp.Add(this=a, expression=b), map(added_column, parts))
    level, slope = (exp.cast(float_literal(value), "DOUBLE") for value in model.log_odds)
    odds = exp.func("EXP", exp.paren(level + slope * exp.paren(total.copy())))
    inner = exp.select(every_column(), *points).from_(dialect.table(table), copy=False).subquery(SOURCE, copy=False)
    added = [
        named(total, score),
        named(exp.Div(this=float_literal(1.0), expression=exp.paren(1 + odds), typed=True), chance),
    ]
    return exp.select(every_column(), *added).from_(inner, copy=False).sql(dialect.name, pretty=True, copy=False)


def _by_bin(bins: ColumnBins, values: pl.Series, terms: Terms, dialect: Dialect) -> exp.Expr:
    *results, new_missing, unseen = (literal(value, dialect) for value in values)
    missing = new_missing if bins.missing is None else results[bins.missing]
    routes = [] if (unreadable := terms.unreadable()) is None else [(unreadable, literal(None, dialect))]
    for i, group in enumerate(() if bins.column.is_categorical else bins.special, bins.test.children):
        routes += [(terms.equals(code), results[i]) for code in group.codes]
    test = msgspec.structs.replace(bins.test, groups=bins.groups)
    with_missing = msgspec.structs.replace(test, missing=test.children)
    routes += [(when, missing if i == test.children else results[i]) for when, i in _routes(with_missing, terms)]
    return case([(condition, result.copy()) for condition, result in routes], unseen)


def _split_routes(split: Split, terms: Mapping[str, Terms]) -> list[tuple[Condition, int]]:
    """A surrogate's conditions are reached only by rows that those before it could not place."""
    return [route for test in split.tests for route in _routes(test, terms[test.column])]


def _routes(test: Test, terms: Terms) -> list[tuple[Condition, int]]:
    column: Column = terms.column
    if column.is_categorical:
        child = {name: i for i, group in enumerate(test.groups) for name in group}
        return terms.categories([*map(child.get, column.categories), test.missing])
    *present, (absent, _) = terms.intervals(test.cuts)
    routes = [(condition, len(test.cuts) - i if test.reverse else i) for condition, i in present]
    return routes + ([] if test.missing is None else [(absent, test.missing)])


def float_literal(value: float) -> exp.Expr:
    """With an exponent, so that no database rounds it to a DECIMAL."""
    return exp.Literal.number(repr(value) if "e" in repr(value) else f"{value!r}e0")


def literal(value: Any, dialect: Dialect) -> exp.Expr:
    if isinstance(value, bool):
        return dialect.boolean(value)
    if isinstance(value, str):
        return dialect.string(value)
    return float_literal(value) if isinstance(value, float) else exp.convert(value)
