"""`segment.classify` and `segment.regress`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Unpack

import msgspec
import numpy as np

from segment.analysis import running
from segment.analysis.disclosure import curve_steps, guarded
from segment.analysis.labelling import labelled
from segment.analysis.model import AnalysisRecord, Fitted, decide
from segment.base.arrays import Floats, tally
from segment.base.contents import Contents
from segment.base.errors import SegmentError, unknown
from segment.base.keywords import ColumnKeywords, Names, stated, verb
from segment.base.page import Chart, Sheet
from segment.base.tabulating import frame_of, whole_counts
from segment.base.wording import listed, percent
from segment.columns.leakage import leak_notes
from segment.columns.roles import advice, declare, level_keywords
from segment.columns.sample import Omissions, Sample, choose_event, with_present_classes
from segment.io.reading import Data, load_table, read_options
from segment.io.values import label_of, with_labels
from segment.models.result import ResultRecord
from segment.outcomes.classification import classification_measures, classification_sheet, cost_matrix
from segment.outcomes.ranking import Ranking, curve_charts
from segment.proximity.space import Space, learn_space, level_rule
from segment.registry.configured import Configured
from segment.registry.point_contracts import Analysis, Fit
from segment.registry.points import Design
from segment.registry.settings import Settings, about, checked
from segment.sources.drawing import draw_sample


class RegressOptions(Settings, frozen=True):
    reference: Annotated[
        dict[str, str] | None, about("The category that a column's others are compared with. Default: the commonest.")
    ] = None


class ClassifyOptions(RegressOptions, frozen=True):
    cutoff: Annotated[
        Annotated[float, msgspec.Meta(ge=0, le=1)] | None, about("Predict the event from this probability on.")
    ] = None
    costs: Annotated[
        dict[str, dict[str, Annotated[float, msgspec.Meta(ge=0, le=1e100)]]] | None,
        about("The cost of each error, as {actual: {predicted: cost}}."),
    ] = None


@verb
def classify(
    data: Data,
    target: str,
    predictors: Names = None,
    *,
    method: str = "logistic",
    event: object = None,
    reference: Mapping[str, Any] | None = None,
    cutoff: float | None = None,
    costs: Mapping[Any, Mapping[Any, float]] | None = None,
    **settings: Unpack[ColumnKeywords],
) -> Fitted:
    """Model the classes of `target`.

    Parameters
    ----------
    data : path or data frame
        The rows, in any form that `read` takes.
    target : str
        The column to explain.
    predictors : str or list of str, optional
        By default, every other usable column.
    method : str
        "logistic", "discriminant", or a plugin's.
    event : optional
        The class of interest.
    reference : dict, optional
        As {column: category}, what a nominal column's other categories are compared with.
        Naming the target sets the baseline class.
    cutoff : float, optional
        Predict the event from this probability on. By default, the likeliest class is predicted.
    costs : dict, optional
        As {actual: {predicted: cost}}. The class of least expected cost is predicted. Not with `cutoff`.
    exclude : str or list of str, optional
        Columns to leave out.
    nominal, ordinal, continuous : str or list of str, optional
        Columns to take at that level. `ordinal` may map each column to its categories in order.
    frequency : str, optional
        The column that says how many cases each row stands for.
    labels, title, unit : optional
        A codebook, as a file or frame of column, value and label; the report's title; and a word such as "students"
        for the cases.
    sheet, missing, decimal, date_order, separator, encoding, header_row, sample, unweighted : optional
        How to read the data, as in `read`.
    **settings
        The method's own settings; `methods` lists them.

    Examples
    --------
    >>> model = sg.classify(students, "retained", ["age", "load"], event="no", cutoff=0.3)
    >>> sorted(model.predict(students).columns)
    ['p_no', 'p_yes', 'prediction']
    """
    given = stated(locals(), "target", "predictors", "method", "event")
    return _fit("classify", data, target, predictors, method, event, None, given)


@verb
def regress(
    data: Data,
    target: str,
    predictors: Names = None,
    *,
    method: str = "ols",
    by: Any = None,
    reference: Mapping[str, Any] | None = None,
    **settings: Unpack[ColumnKeywords],
) -> Fitted:
    """Model the amount in `target`.

    Parameters
    ----------
    data : path or data frame
        The rows, in any form that `read` takes.
    target : str
        The column to explain.
    predictors : str or list of str, optional
        By default, every other usable column.
    method : str
        "ols", or a plugin's.
    by : str or Clustering, optional
        A column or a clustering. Each of its groups is also fitted on its own.
    reference : dict, optional
        As {column: category}, what a nominal column's other categories are compared with.
    exclude : str or list of str, optional
        Columns to leave out.
    nominal, ordinal, continuous : str or list of str, optional
        Columns to take at that level. `ordinal` may map each column to its categories in order.
    frequency : str, optional
        The column that says how many cases each row stands for.
    labels, title, unit : optional
        A codebook, as a file or frame of column, value and label; the report's title; and a word such as "students"
        for the cases.
    sheet, missing, decimal, date_order, separator, encoding, header_row, sample, unweighted : optional
        How to read the data, as in `read`.
    **settings
        The method's own settings; `methods` lists them.

    Examples
    --------
    >>> model = sg.regress(students, "first_term_gpa", ["high_school_gpa", "load"])
    >>> model.predict(students).columns
    ['prediction']
    """
    given = stated(locals(), "target", "predictors", "method", "by")
    return _fit("regress", data, target, predictors, method, None, by, given)


def design_of(
    sample: Sample, method: Analysis, omissions: Omissions, reference: Mapping[str, str]
) -> tuple[Sample, Space, Design]:
    """The sample's usable rows as a design. Categories and classes that those rows lack get no term."""
    space = learn_space(sample.features, "design", None, sample.frequency, reference=reference)
    points = space.points(sample.features, sample.frequency)
    rows = running.complete_rows(Design(points), method, omissions)
    if rows is not None:
        sample = with_present_classes(sample.take(rows))
        space = learn_space(sample.features, "design", None, sample.frequency, reference=reference)
        points = space.points(sample.features, sample.frequency)
    target = sample.target
    if sample.classes == 1:
        raise SegmentError(
            f"Every usable row has {target.name} = {target.categories[0]}. There is nothing to tell apart."
        )
    references = {c.name: c.categories[i] for c in space.columns for i in space.reference_of(c, sample.features)}
    references |= (
        {target.name: target.categories[target.code_of(reference[target.name], "class")]}
        if target.name in reference
        else {}
    )
    return sample, space, Design(points, sample.outcome, target.name, target.categories, references=references)


def _fit(
    verb: str, data: Data, target: str, predictors: Names, name: str, event: object, by: Any, settings: dict[str, Any]
) -> Fitted:
    reading, levels = read_options(settings), level_keywords(settings)
    settings.pop("seed", None)  # nothing here is random
    kind = ClassifyOptions if verb == "classify" else RegressOptions
    given = {key: with_labels(settings.pop(key)) for key in kind.__struct_fields__ if key in settings}
    if isinstance(given.get("reference"), Mapping):
        given["reference"] = {key: label_of(value) for key, value in given["reference"].items()}
    options = checked(ClassifyOptions, given)
    if options.cutoff is not None and options.costs:
        raise SegmentError("cutoff and costs would each decide the predicted class. Give one of them.")
    method = running.method_of(verb, name, settings, [*kind.__struct_fields__, *levels])

    table = load_table(data, reading)
    roles = declare(table, target=target, columns=predictors, event=event, **levels)
    groups = running.grouping(table, by)
    assert roles.target is not None
    amounts = verb == "regress"
    implied = roles.levels | (
        {roles.target: "continuous"} if amounts and table.frame[roles.target].dtype.is_numeric() else {}
    )
    apart = (groups.column.name,) if groups and isinstance(by, str) else ()
    roles = msgspec.structs.replace(roles, levels=implied | roles.levels, exclude=(*roles.exclude, *apart))
    sample, omissions = draw_sample(
        table, roles, classes_only=True, level_of=level_rule("design"), keep_blank_rows=True
    )
    omissions.columns[:] = [item for item in omissions.columns if item.column not in apart]
    if amounts == sample.target.is_categorical:
        other = "classify" if amounts else "regress"
        raise SegmentError(f"{target!r} is {sample.target.level}. Use {other}, or declare another level for it.")
    if not sample.features:
        raise SegmentError(
            f"There is no usable predictor in {table.name}. {' '.join(omissions.notes())} Name the columns to use."
        )
    reference = {table.resolve(key): value for key, value in (options.reference or {}).items()}
    categorical = [
        column.name for column in (*(f.column for f in sample.features), sample.target) if column.is_categorical
    ]
    for key in reference.keys() - categorical:
        raise unknown("categorical column", key, categorical, " in this model")
    omissions.remarks.extend(leak_notes(sample))
    notes = advice(sample.features)
    sample, space, design = design_of(sample, method.method, omissions, reference)
    costs = cost_matrix(sample.target, options.costs)
    chosen, passed_over = choose_event(sample, roles)
    design, notes = replace(design, event=chosen, cutoff=options.cutoff, costs=costs), notes + passed_over
    design = running.with_groups(design, groups, sample.rows)
    design = labelled(design, [*space.columns, sample.target], groups.column if groups else None)

    found = running.fit(method, design)
    space = space.only(None if found.columns is None else [c.name for c in space.columns if c.title in found.columns])
    stats, parts = {"n": sample.cases, "rows_left_out": sum(omissions.rows.values())}, list[Sheet | Chart]()
    outcome = design.target + ("" if design.event is None else f" = {design.classes[design.event]}")
    subject = f" for {design.target if len(design.classes) > 2 else outcome}"
    if len(design.classes) > 2:
        notes.append(f"The AUC, the cutoffs and the curves are for {outcome} against the rest.")
    if not amounts:
        points = design.points if found.columns is None else space.points(sample.features, sample.frequency)
        figures, parts = _classification(method, replace(design, points=points), found.state, outcome)
        stats |= figures
        accuracy = parts[0].backs(percent(stats["accuracy"]))
        found = replace(found, figures={**found.figures, "Classed rightly": accuracy, "AUC": f"{stats['auc']:.3f}"})
    if compared := _references(design, found):
        found = replace(found, notes=[*found.notes, f"Reference categories: {listed(compared, most=30)}."])
    notes.append("All figures are training figures" + ("." if amounts else "; `compare` gives held-out ones."))
    own = {part.name for part in found.parts}
    found = replace(found, parts=[*found.parts, *(part for part in parts if part.name not in own)])
    page = running.page_of(method, design, found, omissions, msgspec.to_builtins(options), subject)
    page = replace(page, notes=[*page.notes, *notes])
    page = guarded(page, design, len(found.notes))
    record = AnalysisRecord(
        ResultRecord.of(page, stats | dict(found.stats)), method.method.name, method.plugin, method.values(), space,
        Contents(**found.state), sample.target, design.event, options.cutoff, None if costs is None else costs.tolist(),
        groups.column if groups else None,
    )  # fmt: skip
    return Fitted(record, table.path)


def _references(design: Design, found: Fit) -> list[str]:
    """Of the columns that have a term in the method's tables; of every column, if no table lists terms."""
    tables = [part.frame["term"] for part in found.parts if isinstance(part, Sheet) and "term" in part.frame.columns]
    terms = {term for table in tables for term in table} if tables else set(design.points.names)
    used = {column for name, column in zip(design.points.names, design.points.columns, strict=True) if name in terms}
    return [f"{column} = {category}" for column, category in design.references.items() if column in used]


def _classification(
    method: Configured[Analysis], design: Design, state: dict[str, Any], outcome: str
) -> tuple[dict[str, float], list[Sheet | Chart]]:
    assert method.method.predict is not None
    assert design.outcome is not None
    assert design.event is not None
    probabilities = np.asarray(method.guarded(method.method.predict, Design(design.points), state))
    size = len(design.classes)
    frequency, cutoff = design.points.frequency, design.cutoff
    keys = design.outcome.astype(np.intp) * size + decide(probabilities, design.event, cutoff, design.costs)
    table = tally(keys, size * size, frequency).reshape(size, size)
    cases = design.points.cases
    events = cases * (design.outcome == design.event)
    ranking = Ranking.of(probabilities[:, design.event], events, cases)
    assert ranking is not None
    rule = "the class of least expected cost" if cutoff is None else f"the event from a probability of {cutoff:g}"
    sheet = classification_sheet(table, design.classes, f"On the training rows, predicting {rule}.", "training rows")
    steps = curve_steps(ranking, events.sum(), cases.sum())
    parts: list[Sheet | Chart] = [
        sheet,
        _cutoffs(probabilities[:, design.event], events, cases),
        *(chart.resting_on(steps) for chart in curve_charts({"Training": ranking}, outcome)),
    ]
    return classification_measures(table, design.event) | {"auc": ranking.auc}, parts


def _cutoffs(chance: Floats, events: Floats, cases: Floats) -> Sheet:
    step = np.minimum(chance * 20, 20).astype(np.intp)
    selected, caught = (np.bincount(step, amounts, 21)[::-1].cumsum()[::-1][1:20] for amounts in (cases, events))
    others = cases.sum() - events.sum()
    cleared = others - (selected - caught)
    frame = frame_of(
        cutoff=np.arange(1, 20) / 20,
        selected=whole_counts("selected", selected),
        share=selected / cases.sum(),
        sensitivity=caught / events.sum(),
        specificity=cleared / others,
        precision=caught / np.where(selected > 0, selected, np.nan),
        accuracy=(caught + cleared) / cases.sum(),
    )
    about = (
        "The cases at or above each cutoff, the share of events that they hold, and the share of them that are events."
    )
    sheet = Sheet("cutoffs", "What each cutoff would select (training rows)", frame, about, frame.columns[2:])
    # Neighbouring rows differ by the cases between their cutoffs, so no row can be masked alone.
    return sheet.resting_on([*np.bincount(step, events), *np.bincount(step, cases - events)])
