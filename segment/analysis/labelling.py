"""A method writes its findings in the columns' labels, and `tables` gives the file's own names back."""

from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from segment.columns.column import Column
from segment.registry.points import Design, Points


def titles_of(columns: Iterable[Column]) -> dict[str, str]:
    """For each labelled column and each of its indicators."""
    found: dict[str, str] = {}
    for column in columns:
        terms = zip(column.categories, column.words, strict=True)
        found |= {column.name: column.title} | {
            f"{column.name}={name}": f"{column.title}={word}" for name, word in terms
        }
    return {name: title for name, title in found.items() if name != title}


def labelled(design: Design, columns: Iterable[Column], by: Column | None) -> Design:
    by_name = {column.name: column for column in columns}
    titles = titles_of(by_name.values())

    def title(name: str) -> str:
        return titles.get(name, name)

    def word(column: str, category: str) -> str:
        return by_name[column].labels.get(category, category) if column in by_name else category

    def of(points: Points) -> Points:
        own = zip(points.columns, points.categories, strict=True)
        categories = tuple(tuple(word(column, name) for name in names) for column, names in own)
        names, owners = (tuple(map(title, each)) for each in (points.names, points.columns))
        return replace(points, names=names, columns=owners, categories=categories)

    return replace(
        design,
        points=of(design.points),
        controls=design.controls and of(design.controls),
        target=title(design.target),
        classes=tuple(word(design.target, name) for name in design.classes),
        references={title(column): word(column, name) for column, name in design.references.items()},
        group_names=by.words if by and design.group_names else design.group_names,
    )


def unlabelled(frame: pl.DataFrame, titles: dict[str, str]) -> pl.DataFrame:
    names = {title: name for name, title in titles.items()}
    frame = frame.with_columns(series.replace(names) for series in frame if series.dtype == pl.String and names)
    return frame.rename({title: name for title, name in names.items() if title in frame and name not in frame})
