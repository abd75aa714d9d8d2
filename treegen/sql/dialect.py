"""The facts in which SQL engines differ, with their defaults. `dialects` has a row for each."""

from typing import Literal, NamedTuple

# These show as nothing, or reorder the text around them, so a reviewer would not read what runs.
INVISIBLE = (
    r"\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b\u200e\u200f\u202a-\u202e"
    r"\u2060-\u206f\u3164\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    r"\U000e0000-\U000e0fff"
)


class NameLimit(NamedTuple):
    most: int
    unit: Literal["bytes", "UTF-16 code units", "characters"]

    def length(self, name: str) -> int:
        if self.unit == "bytes":
            return len(name.encode())
        if self.unit == "UTF-16 code units":
            return len(name.encode("utf-16-be")) // 2
        return len(name)


class Dialect(NamedTuple):
    name: str
    title: str

    # Names.
    quotes: str = '""'
    # Whether a quoted name takes backslash escapes.
    escaped_names: bool = False
    ignores_case: bool = True
    # Matches a name that the engine cannot hold.
    impossible_name: str = r"\A\Z|\x00"
    name_limit: NameLimit | None = None
    # Replaces it for tables, views and schemas.
    table_name_limit: NameLimit | None = None
    # Matches an unqualified name that means something else when there is no such column.
    implicit_name: str | None = None
    # Matches a column that the engine adds to a table, and leaves out of `*`.
    hidden_column: str | None = None
    # Whether a table made without quotes has its names in capitals, or in lower case.
    folds_to_upper: bool = False
    folds_to_lower: bool = False

    # Literals. See `spelling` for the styles.
    strings: Literal["spliced", "prefixed", "backslash", "hex"] = "spliced"
    string_prefix: str = ""
    character: str = "CHR({})"
    concatenation: str = " || "
    # What an escape or `character` counts in.
    code_unit: Literal["byte", "utf-16", "code point"] = "code point"
    # Follows a label that has a character set of its own, so that it can be compared with any text.
    label_collation: str = ""
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    # Turns a literal such as 0.25e0 into a double, where it is not one already.
    double_literal: str = "{}"
    # Whether the parser can miss the nearest double.
    misreads_decimals: bool = False
    # Whether `=` ignores trailing spaces under every collation.
    pads: bool = False

    # Expressions on a column.
    text: str = "CAST({} AS VARCHAR)"
    # Shorter forms of `text` and `double`, which take a column, a constant or brackets.
    column_as_text: str | None = None
    column_as_double: str | None = None
    # Whether TRIM and LOWER take a value of any type, and drop its collation.
    untyped_functions: bool = False
    # Makes `=` compare every character, whatever the column's collation.
    exact: str = "{}"
    # Whether `exact` gives bytes, which cannot be trimmed by character.
    exact_is_binary: bool = False
    trim: str = "TRIM({text}, {characters})"
    # Trimmed and exact, in a form that does not compile for a column of another type.
    checked_trim: str | None = None
    # The usual padding as `trim` takes it, where a plain literal would be long or not portable.
    padding: str | None = None
    # Whether text fails to match a regular expression; None where the engine has none.
    mismatches: str | None = "NOT REGEXP_MATCHES({}, {})"
    # The operator for patterns such as [0-9], and its wildcard, where `mismatches` is None.
    like: tuple[str, str] = ("LIKE", "%")
    double: str = "CAST({} AS DOUBLE)"
    # Replaces it for a column that is known to hold numbers.
    number_as_double: str | None = None
    # Makes a double of a plain decimal, which most engines take for a DECIMAL.
    decimal_as_double: str = "{}"
    # Whether `double` compiles for a boolean column.
    casts_booleans: bool = True
    # Tests of a column's type. An enum counts as text.
    is_not_text: str = "NOT REGEXP_MATCHES(TYPEOF({}), '^(VARCHAR|ENUM)')"
    # The list of types that `is_not_text` needs, where it comes from the catalog.
    text_types: str | None = None
    is_number: str = (
        "REGEXP_MATCHES(TYPEOF({}), '^([A-Z]*INT$|U?INTEGER|FLOAT|DOUBLE|DECIMAL|BOOLEAN)')"
    )
    # Whether its type is one of numbers that may have decimal places.
    is_fractional: str = "REGEXP_MATCHES(TYPEOF({}), '^(FLOAT|DOUBLE|DECIMAL)')"
    # A number's value, or NULL for empty text. It is not needed where `reads_empty`.
    unless_empty: str = "CASE WHEN {text} <> '' THEN {value} END"
    # None where every float has 64 bits.
    is_float32: str | None = None
    # Set where `double` makes a number of a type that is none, and `not_a_number` misses it.
    is_false_number: str | None = None
    # Set where a one-bit column does not cast to the text 0 or 1.
    is_bit: str | None = None
    # Set where a string of bits casts to another number than its digits spell.
    is_bit_string: str | None = None
    # Set where a reader of CSV files types yes/no as a boolean.
    is_boolean: str | None = None
    # Whether valid text in lower case means true; NULL if it is empty.
    is_true: str = "(NULLIF({text}, '') IN ({true}))"
    # Set where a cast makes 0 or NULL of stray text: true of just such text.
    not_a_number: str | None = None
    # Whether `double` gives NULL for empty text.
    reads_empty: bool = False
    # NaN to NULL; None where no column can hold it.
    without_nan: str | None = None
    # Whether a number is NaN, in a form that compiles for a column of any type.
    is_nan: str = "LOWER({text}) IN ('nan', '-nan')"
    # The plain tests that NaN can pass, and so must be kept from.
    nan_passes: tuple[str, ...] = (">",)
    # Stops the query with the message. It uses the column, so that no planner runs it early.
    fail: str = "({message} || {column})::{type}"
    # Whether `fail` has a type, and so must be cast to stand beside text.
    fail_is_typed: bool = True
    # Whether it fails even for NULL.
    fails_on_null: bool = False

    # The shape of a query: each has a template, sql.LAYOUT.jinja.
    layout: Literal["steps", "aliases", "joins"] = "steps"
    # In steps: the table's row as one value, and what stands before `.*` to spread it again. With
    # no such value, the row's columns are carried along, and ours are left out at the end.
    packed_row: str | None = "{}"
    unpacked_row: str = "{}"
    # In joins: where the columns are prepared.
    prepares_in: Literal["join", "subquery", "tests"] = "join"
    # In joins: what stands around the rules to name their result, and how to refer to it.
    lateral: tuple[str, str] = ("CROSS APPLY (SELECT", " AS {name}\n) AS {table}")
    lateral_value: str = "{table}.{name}"
    # What stands around the table of rules, and whether its rows are a union of SELECTs.
    rules_table: tuple[str, str] = ("{name} ({columns}) AS (VALUES", ")")
    unites_rows: bool = False
    # Keeps the planner from working out a constant again for each row.
    materialized: str = ""
    # Pairs of a construct and what it is for, which a query that uses it says once.
    notes: tuple[tuple[str, str], ...] = ()
    # Rules of sqlfluff that misread this engine's query.
    lints: tuple[str, ...] = ()
    # Nested CASEs, with room left for a query around ours.
    max_depth: int = 200
    max_bytes: int | None = None
    # The setting that raises `max_bytes`, if there is one.
    size_setting: str | None = None
    max_view_characters: int | None = None
