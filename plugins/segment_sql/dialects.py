"""What differs between databases. Names and values are always quoted by sqlglot, never pasted."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

import sqlglot
from sqlglot import exp

from segment import SegmentError
from segment.plugin import unknown

SOURCE = "t"
_ALIASES = {"postgresql": "postgres", "sqlserver": "tsql", "mssql": "tsql", "mariadb": "mysql"}
_NOT_DATABASES = ("dax", "prql", "solr", "tableau")
_MOST_IN_A_LIST = 1_000  # Oracle's limit
_NAME_PART = r'"[^"]+"|`[^`]+`|\[[^\]]+\]|[^.]+'
_NUMBER = "[-+]?(?:[0-9]+[.]?[0-9]*|[.][0-9]+)(?:[eE][-+]?[012]?[0-9]{1,2})?"
_DAY = "^[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])"
_NAIVE = _DAY + "([ T][0-9:.]+)?$"
_ZONED = _DAY + "[ T][0-9:.]+(Z|[-+][0-9:]+)$"


@dataclass(frozen=True)
class Dialect:
    """A query cannot know how a column is stored, so most go through its text, which also shows single precision
    as it prints. In each template, :x is the column and :t its text.
    """

    name: str = ""
    text: str = "TRIM(CAST(:x AS TEXT))"  # compared letter for letter
    number: str = "TRY_CAST(NULLIF(LOWER(:t), 'nan') AS DOUBLE)"  # null for NaN and for words
    moment: str | None = None  # in UTC, or null for words; None where the column must have the right type
    point: str = "TIMESTAMP '{}'"  # to compare with a moment
    is_text: str = "1 = 1"
    booleans: bool = True
    folds_up: bool = False  # a name that was created without quotes is stored in capitals

    def filled(self, template: str, **parts: exp.Expr) -> exp.Expr:
        own = template not in (Dialect.text, Dialect.number)  # those two are in standard SQL
        return exp.replace_placeholders(_parsed(template, self.name if own else ""), **parts)

    def column(self, name: str) -> exp.Expr:
        """Qualified, since SQLite takes a quoted name that it cannot find for a string."""
        return exp.column(exp.Identifier(this=self._stored_name(name), quoted=True), SOURCE)

    def string(self, text: str) -> exp.Expr:
        return exp.National(this=text) if self.name == "tsql" else exp.Literal.string(text)

    def boolean(self, value: bool) -> exp.Expr:
        return exp.Boolean(this=value) if self.booleans else exp.Literal.number(int(value))

    def among_texts(self, term: exp.Expr, texts: Iterable[str]) -> exp.Expr:
        # Oracle's empty string is null, which would make NOT IN null too.
        return among(term, [self.string(text) for text in sorted(texts) if text or self.name != "oracle"])

    def table(self, name: str) -> exp.Table:
        """`schema.table`. A plain name in one case stays unquoted, so that the database folds it as usual."""
        parts = re.findall(_NAME_PART, name) if isinstance(name, str) else []
        if not 1 <= len(parts) <= 3:
            raise SegmentError(f"{name!r} is not a table name. Give table, schema.table or catalog.schema.table.")
        keywords = sqlglot.Dialect.get_or_raise(self.name).tokenizer_class.KEYWORDS
        reserved = {word for phrase in keywords for word in phrase.split()} | {"USER", "CHECK", "TO", "TRANSACTION"}

        def identifier(part: str) -> exp.Identifier:
            if part[0] + part[-1] in ('""', "``", "[]") and len(part) > 2:
                return exp.Identifier(this=part[1:-1], quoted=True)
            if re.fullmatch(r"[a-z_][a-z0-9_]*|[A-Z_][A-Z0-9_]*", part) and part.upper() not in reserved:
                return exp.Identifier(this=part, quoted=False)
            return exp.Identifier(this=self._stored_name(part), quoted=True)

        keys = dict(zip(("this", "db", "catalog"), map(identifier, reversed(parts)), strict=False))
        return exp.Table(**keys, alias=exp.TableAlias(this=exp.to_identifier(SOURCE)))

    def _stored_name(self, name: str) -> str:
        return name.upper() if self.folds_up and re.fullmatch(r"[A-Za-z_][A-Za-z0-9_$]*", name) else name


_SPARK = Dialect(
    moment=f"CASE WHEN TYPEOF(:x) = 'timestamp' THEN CAST(:x AS TIMESTAMP) WHEN :t RLIKE '{_ZONED}' "
    f"THEN TRY_CAST(:t AS TIMESTAMP) WHEN :t RLIKE '{_NAIVE}' "
    "THEN TRY_CAST(CAST(TRY_CAST(:t AS TIMESTAMP_NTZ) AS STRING) || 'Z' AS TIMESTAMP) END",
    point="TIMESTAMP '{}Z'",
    is_text="TYPEOF(:x) = 'string'",
)
_TSQL_NUMBER = "CASE WHEN :t <> '' THEN TRY_CAST(:x AS FLOAT) END"  # a float's text has only six digits
_DIALECTS = {
    "databricks": _SPARK,
    "duckdb": Dialect(
        number="NULLIF(TRY_CAST(REPLACE(:t, '_', '?') AS DOUBLE), CAST('NaN' AS DOUBLE))",
        moment=f"CASE WHEN REGEXP_MATCHES(:t, '{_ZONED}') THEN TRY_CAST(:t AS TIMESTAMPTZ) AT TIME ZONE 'UTC' "
        f"WHEN REGEXP_MATCHES(:t, '{_NAIVE}') THEN TRY_CAST(:t AS TIMESTAMP) END",
        is_text="TYPEOF(:x) = 'VARCHAR'",
    ),
    "exasol": Dialect(folds_up=True),
    "fabric": Dialect(number=_TSQL_NUMBER, booleans=False),
    "mysql": Dialect(
        text="TRIM(CAST(:x AS CHAR CHARACTER SET utf8mb4)) COLLATE utf8mb4_bin",
        number=f"NULLIF(REGEXP_SUBSTR(:t, '^{_NUMBER}$'), '') + 0e0",
        moment=f"CAST(NULLIF(REGEXP_SUBSTR(:t, '{_NAIVE}'), '') AS DATETIME(6))",
        is_text="CHARSET(:x) <> 'binary'",
    ),
    "oracle": Dialect(
        text="TRIM(CAST(:x AS VARCHAR2(4000)))",
        number="CAST(NULLIF(LOWER(:t), 'nan') AS NUMBER DEFAULT NULL ON CONVERSION ERROR)",
        booleans=False,
        folds_up=True,
    ),
    "postgres": Dialect(
        number=f"CAST(SUBSTRING(:t FROM '^(?:{_NUMBER}|-?Infinity|-?inf)$') AS DOUBLE PRECISION)",
        moment=f"CASE WHEN :t ~ '{_ZONED}' THEN CAST(:t AS TIMESTAMPTZ) AT TIME ZONE 'UTC' "
        f"WHEN :t ~ '{_NAIVE}' THEN CAST(:t AS TIMESTAMP) END",
        is_text="CAST(PG_TYPEOF(:x) AS TEXT) ~ 'char|text'",
    ),
    "snowflake": Dialect(
        number="CASE WHEN LOWER(:t) <> 'nan' AND TRY_TO_DOUBLE(:t) IS NOT NULL THEN CAST(:x AS DOUBLE) END",
        folds_up=True,
    ),
    "spark": _SPARK,
    "sqlite": Dialect(
        number="CASE WHEN CAST(:x AS REAL) = :x THEN CAST(:x AS REAL) END",  # text compares as a number, if it is one
        moment="CASE WHEN STRFTIME('%Y-%m-%d', JULIANDAY(SUBSTR(:t, 1, 10))) = SUBSTR(:t, 1, 10) "
        "THEN STRFTIME('%Y-%m-%d %H:%M:%f', :t) END",
        point="STRFTIME('%Y-%m-%d %H:%M:%f', '{}')",
        is_text="TYPEOF(:x) = 'text'",
    ),
    "teradata": Dialect(text="TRIM(CAST(:x AS VARCHAR(4000)))", booleans=False),
    "tsql": Dialect(
        text="LTRIM(RTRIM(CAST(:x AS NVARCHAR(4000)))) COLLATE Latin1_General_100_BIN2",
        number=_TSQL_NUMBER,
        booleans=False,
    ),
}


def dialect_named(name: str | None) -> Dialect:
    known = sorted({dialect.value for dialect in sqlglot.Dialects} - {"", *_NOT_DATABASES} | {"mariadb"})
    key = _ALIASES.get(key := str(name or "").lower(), key)
    if key in _NOT_DATABASES:
        raise SegmentError(f"{name} is not a SQL database. Choose the dialect of the database that holds the table.")
    if key and key not in known:
        raise unknown("SQL dialect", name, known)
    return replace(_DIALECTS.get(key, Dialect()), name=key)


def among(term: exp.Expr, values: list[exp.Expr]) -> exp.Expr:
    lists = [values[start : start + _MOST_IN_A_LIST] for start in range(0, len(values), _MOST_IN_A_LIST)]
    tests = [exp.In(this=term.copy(), expressions=part) for part in lists or [[exp.null()]]]
    return tests[0] if len(tests) == 1 else exp.paren(exp.or_(*tests, copy=False), copy=False)


def case(
    branches: Iterable[tuple[exp.Expr, exp.Expr]], default: exp.Expr | None = None, of: exp.Expr | None = None
) -> exp.Expr:
    ifs = [exp.If(this=condition, true=result) for condition, result in branches]
    return exp.Case(this=of, ifs=ifs, default=default) if ifs else default or exp.null()


@cache
def _parsed(template: str, dialect: str) -> exp.Expr:
    return sqlglot.parse_one(template, dialect=dialect)
