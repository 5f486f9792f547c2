"""A page as a report."""

from segment.base.files import PathLike, format_of, replacing
from segment.base.page import Page

FORMATS = ("html", "htm", "xlsx", "pptx")


def write_report(page: Page, path: PathLike, masked: bool) -> None:
    with replacing(path) as draft:
        if (form := format_of(path, FORMATS, "a report")) == "xlsx":
            from segment.render.workbook import write_page

            write_page(page, draft, charts=not masked)
        elif form == "pptx":
            from segment.render.slides import write_slides

            write_slides(page, draft, masked)
        else:
            from segment.render.html import as_document

            draft.write_text(as_document(page), encoding="utf-8")
