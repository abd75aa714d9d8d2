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
    character: str = "chr({})"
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
    # Shorter forms of `text` and `double`, which take a column but no larger expression.
    column_as_text: str | None = None
    column_as_double: str | None = None
    # Whether TRIM and LOWER take a value of any type, and drop its collation.
    untyped_functions: bool = False
    # Makes `=` compare every character, whatever the column's collation.
    exact: str = "{}"
    # Whether `exact` gives bytes, which cannot be trimmed by character.
    exact_is_binary: bool = False
    trim: str = "TRIM({text}, {characters})"
    # Replaces it for characters beyond ASCII, where the database's encoding may lack them.
    trim_beyond_ascii: str | None = None
    # True only of text that starts and ends with ASCII from 0 to z; set where `trim` costs more.
    is_unpadded: str | None = None
    # Whether text fails to match a regular expression; None where the engine has none.
    mismatches: str | None = "NOT regexp_matches({}, {})"
    # The operator for patterns such as [0-9], and its wildcard, where `mismatches` is None.
    like: tuple[str, str] = ("LIKE", "%")
    double: str = "CAST({} AS DOUBLE)"
    # Replaces it for a column that is known to hold numbers.
    number_as_double: str | None = None
    # Whether `double` compiles for a boolean column.
    casts_booleans: bool = True
    # Tests of a column's type. An enum counts as text.
    is_not_text: str = "typeof({})[:4] NOT IN ('VARC', 'ENUM')"
    # The list of types that `is_not_text` needs, where it comes from the catalog.
    text_types: str | None = None
    is_number: str = (
        "regexp_matches(typeof({}), '^([A-Z]*INT$|U?INTEGER|FLOAT|DOUBLE|DECIMAL|BOOLEAN)')"
    )
    # Whether its type is one of numbers that may have decimal places.
    is_fractional: str = "regexp_matches(typeof({}), '^(FLOAT|DOUBLE|DECIMAL)')"
    # Whether a cell is empty text, without casting numbers; None where `reads_empty`.
    is_empty: str | None = None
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
    fail: str = "CAST({message} || {text} AS {type})"
    # Whether `fail` has a type, and so must be cast to stand beside text.
    fail_is_typed: bool = True
    # Whether it fails even for NULL.
    fails_on_null: bool = False

    # Where each column is prepared, once. See sql.sql.jinja.
    layout: Literal["packed", "lateral", "subquery", "aliases", "inline"] = "packed"
    packed_row: str = "{}"
    # Whether a bare name there can only mean the table's column, `implicit_name` aside.
    bare_columns: bool = False
    lateral: str = "CROSS JOIN LATERAL"
    # Ends a lateral join that the planner would otherwise copy into every test.
    lateral_end: str = ""
    # How several outputs are found from a rule's number. "array" and "decode" pick from a list
    # with `pick`; "values" and "union" are two ways to write a table, which `join` adds.
    lookup: Literal["array", "decode", "values", "union"] = "array"
    # What stands before and after the list.
    pick: tuple[str, str] = ("[", "][{}]")
    # Replaces it for a long list of text, where `pick` would step through the values before.
    pick_from_long_text: tuple[str, str] | None = None
    join: str = "JOIN"
    # Pairs of a construct and what it is for, which a query that uses it says once.
    notes: tuple[tuple[str, str], ...] = ()
    # Nested CASEs, with room left for a query around ours.
    max_depth: int = 200
    max_bytes: int | None = None
    # The setting that raises `max_bytes`, if there is one.
    size_setting: str | None = None
    max_view_characters: int | None = None
