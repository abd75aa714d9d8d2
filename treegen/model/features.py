"""A model's columns: their types, and how their raw cells become values."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Literal, Self

# A whole number is an int, so that it prints as the user wrote it. It still compares as a double.
Value = str | int | float | bool
Label = str | int | float | bool
Kind = Literal["text", "number", "boolean"]

# What a trained model strips from both ends of text: space, tab, no-break and ideographic space.
PADDING = " \t\xa0\u3000"
# The characters that may separate thousands.
SEPARATORS = ",. '’\xa0\u202f"


class Computed(str):
    """A result of a CASE that is not a constant, by its SQL. On a real row it may be any label."""

    key: str

    def __new__(cls, text: str, key: str = "") -> Self:
        """`key` is equal for equal SQL, however that is laid out."""
        computed = super().__new__(cls, text)
        computed.key = key
        return computed

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Computed) and self.key == other.key

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash((Computed, self.key))


@dataclass(frozen=True, slots=True)
class Written:
    """How a CASE writes a feature, as far as a proof must know."""

    # Equal for equal SQL, however that is laid out.
    key: str
    # The table before the name, as in `orders.status`.
    qualifier: str
    # Whether it is no column, but an expression that treegen cannot look into.
    is_expression: bool
    # For each test, the constants that it compares the feature with.
    constants: frozenset[frozenset[str | Decimal]]


@dataclass(frozen=True)
class Feature:
    """A column, and how its raw cells become values."""

    name: str
    kind: Kind
    # Split by value, not by threshold. True for all text and booleans.
    categorical: bool
    # The values seen in training, sorted. A model keeps them only for features that it tests.
    categories: tuple[Value, ...] = ()
    # Cleaning applies to cells that arrive as text, in the order of these fields.
    # The characters stripped from both ends.
    trim: str = ""
    # The cells that mean "missing", besides the empty one: see `missing_tokens`.
    missing: tuple[str, ...] = ()
    # The characters dropped from a number.
    thousands: str = ""
    decimal: str = "."
    # Whether this number may also be a boolean or its text, as a column of `get_dummies` is:
    # true is 1 and false is 0.
    booleans: bool = False
    # Whether this text is only tested for being missing, so that a cell of any type will do.
    any_type: bool = False
    # Whether this text is taken as SQL takes it: with no cleaning, and with "" as a value.
    verbatim: bool = False
    # Pairs of another spelling and the category that it is read as, sorted. Splits never name one.
    spellings: tuple[tuple[str, str], ...] = ()
    # Whether the name was written in SQL without quotes, so that its case means nothing.
    any_case: bool = False
    # Whether the solver may take this number to be whole. treegen.toml says so, and no model file.
    whole: bool = False
    # Training rows that were missing, and that held a category too rare to list; None if unknown.
    # No answer depends on them.
    n_missing: int | None = None
    n_rare: int | None = None
    # Only a CASE has this, and no model file.
    written: Written | None = field(default=None, compare=False, repr=False)

    @property
    def is_expression(self) -> bool:
        return self.written is not None and self.written.is_expression

    @property
    def is_cleaned(self) -> bool:
        has_notation = self.thousands or self.decimal != "." or self.booleans
        return bool(self.trim or self.missing or self.spellings or has_notation)

    def column_among(self, names: Iterable[str]) -> str | None:
        """The one of these that is the feature's column."""
        listed = list(names)
        if self.name in listed:
            return self.name
        alike = [name for name in listed if name.lower() == self.name.lower()]
        return alike[0] if self.any_case and len(alike) == 1 else None

    @cached_property
    def missing_tokens(self) -> tuple[str, ...]:
        """Every text that means "missing" once it is trimmed."""
        return () if self.verbatim else ("", *self.missing)

    def survives_cleaning(self, value: Value) -> bool:
        """Whether a cell that holds the value is read as that very value."""
        if not isinstance(value, str):
            return value not in self.missing_numbers
        is_replaced = value in self.missing_tokens or value in self.category_of
        return not is_replaced and value == value.strip(self.trim)

    @cached_property
    def category_of(self) -> Mapping[str, str]:
        """`spellings` as a mapping."""
        return dict(self.spellings)

    @cached_property
    def grouped_number(self) -> str:
        """The pattern that a cell must match in full if it holds a thousands separator.

        The last separator stands before three digits. India groups the others by two.
        """
        separator = f"[{self.thousands}]"
        whole = f"[1-9][0-9]{{0,2}}({separator}[0-9]{{2,3}})*{separator}[0-9]{{3}}"
        return f"[-+]?{whole}([{self.decimal}][0-9]*)?"

    @cached_property
    def missing_numbers(self) -> tuple[float, ...]:
        """Tokens such as `-999` mean missing however they arrive, as text or as a number."""
        tokens = self.missing if self.kind == "number" else ()
        return tuple(float(token) for token in tokens if _spells_a_number(token))

    @cached_property
    def codes(self) -> Mapping[float, str]:
        """Text categories by the number they spell, as pandas turns the code `007` into 7.

        Empty where two categories spell one number, as the code cannot be recovered then.
        """
        codes: dict[float, str] = {}
        for category in self.categories:
            if isinstance(category, str) and _spells_a_number(category):
                if float(category) in codes:
                    return {}
                codes[float(category)] = category
        return codes


def _spells_a_number(text: str) -> bool:
    digits = text.removeprefix("-").replace(".", "", 1)
    # A longer code does not survive the trip through a double.
    return digits.isascii() and digits.isdigit() and len(digits) <= 15


def trim_for(kind: Kind, values: Iterable[Value]) -> str:
    """Text is trimmed as a trained model trims it, unless that would hide a padded value."""
    trims = kind == "text" and all(value == str(value).strip(PADDING) for value in values)
    return PADDING if trims else ""


def plain_number(number: float) -> int | float:
    """The double as a `Value`: an int when it is whole and short."""
    number = float(number)
    return int(number) if number.is_integer() and abs(number) < 1e15 else number
