"""Trees, bins and scorecards as SPSS syntax, PMML and workbooks of formulas."""

from typing import Annotated

import msgspec

import segment as sg
from segment_exports.plans import plan_of


class ExportSettings(sg.Settings, frozen=True):
    into: Annotated[str | None, sg.about("For bins: labels, numbers or woe. Default: as they were fitted.")] = None


class WorkbookSettings(ExportSettings, frozen=True):
    rows: Annotated[int, msgspec.Meta(ge=1, le=1_000_000), sg.about("How many rows the formulas score.")] = 1_000


def spss(model: sg.Model, settings: ExportSettings) -> str:
    from segment_exports.syntax import syntax_of

    return syntax_of(plan_of(model, settings.into))


def pmml(model: sg.Model, settings: ExportSettings) -> str:
    from segment_exports.pmml_models import document_of

    return document_of(plan_of(model, settings.into))


def workbook(model: sg.Model, settings: WorkbookSettings) -> bytes:
    from segment_exports.formulas import workbook_of  # xlsxwriter is slow to import

    return workbook_of(plan_of(model, settings.into), settings.rows)


@sg.hookimpl
def segment_exporters() -> list[sg.Exporter]:
    models = ("tree", "binning", "scorecard")
    return [
        sg.Exporter(
            "spss", spss, "SPSS syntax that scores a dataset", settings=ExportSettings, suffixes=("sps",), models=models
        ),
        sg.Exporter("pmml", pmml, "A PMML 4.4 document", settings=ExportSettings, suffixes=("pmml",), models=models),
        sg.Exporter(
            "workbook",
            workbook,
            "Formulas that score pasted rows",
            settings=WorkbookSettings,
            suffixes=("xlsx",),
            models=models,
        ),
    ]
