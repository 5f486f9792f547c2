"""For exporters that write SQL: the dialects, and conditions that read a column as scoring does."""

from segment.export.dialects import SOURCE, Dialect, among, case, dialect_named
from segment.export.sql_terms import Condition, Terms, number

__all__ = ["SOURCE", "Condition", "Dialect", "Terms", "among", "case", "dialect_named", "number"]
