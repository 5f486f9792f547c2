"""Which spellings are one category, and which mean that a value is missing."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from string import ascii_lowercase

from segment.base.wording import exact, listed, quoted

_ERRORS = {"#n/a", "#null!", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#spill!", "#calc!", "#getting_data"}
_ERRORS |= {"#field!", "#blocked!", "#connect!", "#busy!", "#unknown!", "#python!"}
# Nobody names a category like this. "NA" and "None" are not here: they are North America and no financial aid.
MISSING_IN_TEXT = frozenset({"", "n/a", "null", "<na>", "\\n", "(null)", "(blank)", ".", "?", *_ERRORS})
MISSING_IN_NUMBERS = MISSING_IN_TEXT | {
    *("na", "n.a", "nan", "nat", "none", "nil", "missing", "unknown", "-", "--", "–", "—", "..", "*", "**"),
    *("not available", "not applicable", "not reported", "refused", "suppressed", "privacysuppressed"),
}
_TAGGED = re.compile(r"\.[a-z_]")  # Stata's and SAS's missing values
_MISSING_KEYS = MISSING_IN_TEXT | {"nan", *(f".{letter}" for letter in ascii_lowercase)}
_YES_NO = (("true", "yes", "1", "y", "t"), ("false", "no", "0", "n", "f"))
_SHORT_WORDS = ({"y", "n"}, {"m", "f"}, {"t", "f"})
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)", re.ASCII)
_NUMBER_WITHIN = re.compile(r"((?:^-)?\d+(?:,\d{3})*(?:\.\d+)?)", re.ASCII)
_FEWEST_NAMES = 20
_SLIP = 0.05  # a spelling of a code that is rarer than this is a slip of the shift key

_BELOW = re.compile(r"\s*(<|≤|under|below|less|fewer|up to)", re.IGNORECASE)
_NOTHING = re.compile(r"\s*(none|never|zero|nil|no\b(?! (answer|response|opinion|data|reply)))", re.IGNORECASE)
_SEASONS = ("winter", "spring", "summer", "fall", "autumn")
_TERM = re.compile(rf"({'|'.join(_SEASONS)}) ?(\d{{4}})")
_SCALES = [
    "strongly disagree|disagree|somewhat disagree|slightly disagree|neither agree nor disagree|neutral|undecided"
    "|slightly agree|somewhat agree|agree|strongly agree",
    "very dissatisfied|dissatisfied|somewhat dissatisfied|neutral|somewhat satisfied|satisfied|very satisfied",
    "very unlikely|unlikely|somewhat unlikely|neutral|somewhat likely|likely|very likely",
    "never|rarely|seldom|occasionally|sometimes|often|very often|usually|always",
    "none|very low|low|medium|moderate|middle|high|very high",
    "very poor|poor|fair|average|good|very good|excellent",
    "freshman|first-year|sophomore|junior|senior|graduate",
    "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec",
    "january|february|march|april|may|june|july|august|september|october|november|december",
    "a+|a|a-|b+|b|b-|c+|c|c-|d+|d|d-|e|f",
]


def trimmed(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip().strip("\0\ufeff\u200b").strip()


def folded(text: str) -> str:
    """What is left of a word without its case, its spacing and a final full stop."""
    key = " ".join(unicodedata.normalize("NFKC", trimmed(text)).casefold().split())
    return key[:-1] if key.endswith(".") and key[-2:-1].isalpha() else key


def as_code(text: str) -> str | None:
    """One spelling for 1, 1.0 and 01; None if the text is not a plain number.

    Parameters
    ----------
    text : str
        A category as it is spelt.

    Examples
    --------
    >>> plugin.as_code("01.0")
    '1'
    """
    if not _NUMBER.fullmatch(text):
        return None
    number = Decimal(text)
    return str(int(number)) if number == int(number) else exact(float(number))


def as_section(text: str) -> str | None:
    """As `as_code`, but 1.1 and 1.10 stay two, as they are among the codes of a text column."""
    code = as_code(text)
    return str(Decimal(text)) if code and not code.lstrip("-").isdigit() else code


def yes_no_spellings(categories: Iterable[str]) -> dict[str, str]:
    """For a yes-or-no column, the other words for each answer. Databases and spreadsheets swap them freely.

    Parameters
    ----------
    categories : iterable of str
        The column's.

    Examples
    --------
    >>> plugin.yes_no_spellings(["No", "Yes"])["true"]
    'Yes'
    """
    by_key = {folded(category): category for category in categories}
    for yes, no in zip(*_YES_NO, strict=True):
        if by_key.keys() == {yes, no}:
            return dict.fromkeys(_YES_NO[0], by_key[yes]) | dict.fromkeys(_YES_NO[1], by_key[no])
    return {}


def means_missing(text: str, declared: Iterable[str] = ()) -> bool:
    key = folded(text)
    if key in MISSING_IN_TEXT or text in ("NaN", "nan") or _TAGGED.fullmatch(key):  # Nan is a name
        return True
    return any(key == folded(word) or (as_code(key) or key) == as_code(word) for word in declared)


def means_no_number(text: str, declared: Iterable[str] = ()) -> bool:
    """Among numbers and dates, more words mean missing."""
    return folded(text) in MISSING_IN_NUMBERS or means_missing(text, declared)


def natural_key(text: str) -> tuple[list[tuple[float, str]], str]:
    """Sorts "2" before "10", and ignores case."""
    parts = _NUMBER_WITHIN.split(text.casefold())
    return [(float(part.replace(",", "")), "") if i % 2 else (0.0, part) for i, part in enumerate(parts)], text


def known_order(categories: Iterable[str]) -> list[str] | None:
    """The categories from low to high, if at least half are on a well-known scale or hold a number.

    Any others come last, such as "Prefer not to say", unless they mean nothing or less, such as "None".
    """
    names = sorted(categories, key=natural_key)
    places = max(_placings(names), key=len)
    if len(places) < len(names) and (len(places) < 2 or 2 * len(places) < len(names)):
        return None
    least = [name for name in names if name not in places and (_NOTHING.match(name) or _BELOW.match(name))]
    least.sort(key=lambda name: not _NOTHING.match(name))
    return [*least, *sorted(places, key=places.__getitem__), *(n for n in names if n not in places and n not in least)]


def _placings(names: list[str]) -> Iterator[dict[str, tuple[object, ...]]]:
    """For each way to order labels, the places of those that it knows."""
    keys = {name: folded(name) for name in names}
    for steps in (scale.split("|") for scale in _SCALES):
        yield {name: (steps.index(key),) for name, key in keys.items() if key in steps}
    terms = {name: term for name, key in keys.items() if (term := _TERM.fullmatch(key))}
    yield {name: (term[2], _SEASONS.index(term[1])) for name, term in terms.items()}
    numbers = {name: number for name in names if (number := natural_key(name)[0][1:2])}
    units = {unit for name in numbers for unit in re.findall(r"hour|day|week|month|year|\dk\b", keys[name])}
    if len(units) < 2:  # 6 months comes before 1 year
        yield {name: (number, not _BELOW.match(name)) for name, number in numbers.items()}


@dataclass
class Unified:
    category: dict[str, str | None]  # for every spelling; None where it means missing
    case_sensitive: bool
    notes: list[str]

    @property
    def variants(self) -> dict[str, str]:
        return {text: name for text, name in self.category.items() if name is not None and name != text}

    @property
    def missing(self) -> list[str]:
        return sorted(text for text, name in self.category.items() if name is None)


def unify(
    labels: Sequence[str], count: Callable[[], Mapping[str, float]], declared_missing: Iterable[str] = ()
) -> Unified:
    """Decide which spellings are one category. Each takes its commonest spelling; `count` is called only if need be."""
    keys = set(map(folded, labels))
    spelt = {text: _without_idle_zeros(trimmed(text), keys) for text in labels}
    plain = len(keys) == len(labels) and "na" not in keys and all(text == name for text, name in spelt.items())
    doubtful = labels if declared_missing or not keys.isdisjoint(_MISSING_KEYS) else ()
    if plain and not any(means_missing(text, declared_missing) for text in doubtful):
        return Unified(dict(zip(labels, labels, strict=True)), False, [])
    counts = count()
    category: dict[str, str | None] = {text: None for text in counts if means_missing(text, declared_missing)}
    families: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for text, n in counts.items():
        if text not in category:
            families[folded(spelt[text])][spelt[text]] += n
    if "na" in families and yes_no_spellings(families.keys() - {"na"}):
        category |= {text: None for text in counts if folded(text) == "na"}
        del families["na"]
    disputed = [family for family in families.values() if len(family) > 1]
    initials = len(families) <= 4 and any(pair <= families.keys() for pair in _SHORT_WORDS)
    sensitive = not initials and 2 * sum(map(_are_codes, disputed)) > len(disputed)
    rows = sum(sum(family.values()) for family in families.values())
    if len(families) > max(_FEWEST_NAMES, 0.9 * rows):
        sensitive, disputed = True, []  # names or identifiers: merging two would make one row pass for another
    for text in counts:
        if text not in category:
            family = families[folded(spelt[text])]
            category[text] = spelt[text] if sensitive else min(family, key=lambda n: (-family[n], n.isupper(), n))

    unified = Unified(category, sensitive, [])
    if merged := [f"{text!r} as {name!r}" for text, name in sorted(unified.variants.items()) if text != name]:
        unified.notes.append(f"read {listed(merged, most=20)}.")
    if sensitive and disputed:
        unified.notes.append(f"{quoted(sorted(disputed[0]))} look like case-sensitive codes and were kept apart.")
    if words := [text for text in unified.missing if text.strip()]:
        unified.notes.append(f"read {quoted(words)} as missing ({sum(counts[word] for word in words):,.0f} in all).")
    return unified


def _without_idle_zeros(text: str, known: set[str]) -> str:
    """1.0 is 1, where the column has both."""
    whole, point, zeros = text.partition(".")
    return whole if point and whole.isdigit() and zeros and not zeros.strip("0") and whole in known else text


def _are_codes(family: Mapping[str, float]) -> bool:
    """Whether spellings that differ only in case are likely to mean different things."""
    word = folded(next(iter(family)))
    if " " in word or word in ("no", "ok", "si", "sí", "ja"):
        return False
    if sum(bool(re.search(r"[a-z][A-Z]|[A-Z]{2}[a-z]", name)) for name in family) > 1:
        return True
    unpronounceable = word.isascii() and (len(word) <= 2 or any(map(str.isdigit, word)) or not set(word) & {*"aeiouy"})
    return unpronounceable and 1 - max(family.values()) / sum(family.values()) > _SLIP
