"""A clustering by centres as one SELECT."""

from functools import reduce

from sqlglot import exp

from segment import Clustering
from segment.plugin import Term, free_names
from segment_sql.dialects import SOURCE, case, dialect_named
from segment_sql.queries import Schema, added_column, every_column, float_literal, named, terms_of
from segment_sql.terms import Terms, number


def clusters_query(model: Clustering, table: str, dialect_name: str | None, schema: Schema | None = None) -> str:
    """The inner SELECTs add working columns, so the outer one lists the table's: by default, those of training."""
    rule, dialect = model.nearest_centre(), dialect_named(dialect_name)
    centres, weights = rule.centres, rule.weights
    by_name = {column.name: terms_of(column, dialect, schema) for column in rule.columns}
    columns = list(schema or rule.training_columns)
    wanted = [
        "cluster",
        "segment",
        *(f"segment_term_{j}" for j in range(len(weights))),
        *(f"segment_cost_{i}" for i in range(len(centres))),
    ]
    result, name_column, *working = free_names(wanted, columns).values()
    terms, costs = working[: len(weights)], working[len(weights) :]

    def cost(centre: list[float]) -> exp.Expr:
        parts: list[exp.Expr] = []
        for name, term, value, weight in zip(terms, rule.terms, centre, weights.tolist(), strict=True):
            gap = exp.paren(added_column(name) - exp.paren(float_literal(value)))
            own = (
                gap * gap.copy()
                if term.level == "continuous" or term.category
                else case([(added_column(name).neq(number(value)), number(1))], number(0))
            )
            parts.append(exp.Coalesce(this=own * float_literal(weight), expressions=[number(0)]))
        return reduce(lambda a, b: exp.Add(this=a, expression=b), parts)

    values = [named(_value(term, by_name[term.column]), name) for term, name in zip(rule.terms, terms, strict=True)]
    query = exp.select(every_column(), *values).from_(dialect.table(table))
    added = [named(cost(centre), name) for centre, name in zip(centres.tolist(), costs, strict=True)]
    query = exp.select(every_column(), *added).from_(query.subquery(SOURCE))
    blank = exp.and_(*(added_column(name).is_(exp.null()) for name in terms))
    nearest = [
        exp.and_(*(added_column(own) <= added_column(other) for other in costs[i + 1 :]))
        for i, own in enumerate(costs[:-1])
    ]
    unscored = [blank, *(found for own in by_name.values() if (found := own.unreadable()) is not None)]

    def of_nearest(values: list[exp.Expr]) -> exp.Expr:
        branches = [*((reason, exp.null()) for reason in unscored), *zip(nearest, values, strict=False)]
        return case([(condition.copy(), value) for condition, value in branches], values[-1])

    chosen = [named(of_nearest(list(map(number, rule.numbers))), result)]
    chosen += [named(of_nearest(list(map(dialect.string, rule.names))), name_column)] if rule.names else []
    outer = exp.select(*map(dialect.column, columns), *chosen).from_(query.subquery(SOURCE))
    return outer.sql(dialect.name, pretty=True)


def _value(term: Term, terms: Terms) -> exp.Expr:
    """The term as standardized, or null."""
    column = terms.column
    if column.is_categorical:
        codes = [i if term.category is None else int(name == term.category) for i, name in enumerate(column.categories)]
        value = case((condition, number(code)) for condition, code in terms.categories([*codes, None]))
    else:
        value = terms.finite_number()
    if (term.centre, term.spread) == (0, 1):
        return value
    return exp.Div(this=exp.paren(value - exp.paren(float_literal(term.centre))), expression=float_literal(term.spread))
