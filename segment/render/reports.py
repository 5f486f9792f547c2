"""A page as a report."""

from segment.base.files import PathLike, format_of, replacing
from segment.base.page import Page

FORMATS = ("html", "htm", "xlsx")


def write_report(page: Page, path: PathLike) -> None:
    with replacing(path) as draft:
        if format_of(path, FORMATS, "a report") == "xlsx":
            from segment.render.workbook import write_page

            write_page(page, draft)
        else:
            from segment.render.html import as_document

            draft.write_text(as_document(page), encoding="utf-8")
