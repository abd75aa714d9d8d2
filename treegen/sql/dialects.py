"""How each engine differs. A row states only what departs from the defaults."""

from treegen.errors import unknown
from treegen.sql.dialect import Dialect, NameLimit

__all__ = ["DIALECTS", "Dialect", "dialect_named"]

_BUILT_IN_NAME = r"(?i)(user|session_user|current_\w+|localtime(stamp)?|grouping__id)\Z"
_NAMED_VALUES = ("{name} AS (SELECT * FROM (VALUES", ") AS listed ({columns}))")

_ROWS = (
    Dialect(
        "sqlite",
        "SQLite",
        # An unknown "name" would be taken for a string.
        quotes="``",
        impossible_name=r"\x00",
        hidden_column=r"(?i)(rowid|oid|_rowid_)\Z",
        character="CHAR({})",
        # TRUE would mean the column of that name, if there is one.
        booleans=("0", "1"),
        misreads_decimals=True,
        text="CAST({} AS TEXT)",
        untyped_functions=True,
        exact="{} COLLATE binary",
        trim="TRIM({text}, CHAR({code_points}))",
        number_as_double="CAST({} AS REAL)",
        double="CAST(NULLIF({}, '') AS REAL)",
        reads_empty=True,
        mismatches=None,
        like=("GLOB", "*"),
        is_not_text="TYPEOF({}) <> 'text'",
        is_number="TYPEOF({}) IN ('integer', 'real')",
        is_fractional="TYPEOF({}) = 'real'",
        # The comparison converts its right side only if all of that is a number.
        not_a_number="CAST({0} AS NUMERIC) <> NULLIF({0}, '')",
        fail="JSON_EXTRACT('[]', {message} || {column})",
        fail_is_typed=False,
        layout="joins",
        prepares_in="subquery",
        lateral=("CROSS JOIN JSON_EACH(JSON_ARRAY((", "\n))) AS {table}"),
        lateral_value="{table}.value",
        notes=(
            ("JSON_EXTRACT(", "JSON_EXTRACT stops the query: its bad path is the message."),
            ("AS NUMERIC)", "Text differs from its NUMERIC cast unless all of it is a number."),
        ),
        # It wants a table's name before each column of the subquery.
        lints=("RF02",),
        # The parser's stack overflows near 12 levels before release 3.46.
        max_depth=8,
    ),
    Dialect(
        "duckdb",
        "DuckDB",
        implicit_name=_BUILT_IN_NAME,
        hidden_column=r"(?i)(rowid|filename|file_index|file_row_number)\Z",
        column_as_text="{}::VARCHAR",
        column_as_double="{}::DOUBLE",
        exact='{} COLLATE "C"',
        decimal_as_double="{}::DOUBLE",
        checked_trim='TRIM({column}, {characters}) COLLATE "C"',
        padding=r"E' \t' || CHR(160) || CHR(12288)",
        # The type's test spares a column of numbers the cast to text, which would take the longest.
        unless_empty=(
            "CASE WHEN TYPEOF({column}) = 'VARCHAR' AND {text} = '' THEN NULL ELSE {value} END"
        ),
        is_float32="TYPEOF({}) = 'FLOAT'",
        is_bit_string="TYPEOF({}) = 'BIT'",
        is_boolean="TYPEOF({}) = 'BOOLEAN'",
        # The planner answers comparisons from a Parquet file's least and greatest value, which
        # leave NaN out. That can make any test true of it, and isnan or NULLIF miss it. It cannot
        # see through `even`.
        without_nan="IF(ISNAN(EVEN({0})), NULL, {0})",
        is_nan="ISNAN(EVEN(TRY_CAST({column} AS DOUBLE)))",
        nan_passes=("<=", ">", "in"),
        fail="ERROR({message} || {column})",
        fail_is_typed=False,
        # It takes the row's value for a table.
        lints=("AL05", "RF01", "RF03"),
        notes=(
            ("CHR(160)", "CHR(160) is a no-break space, and CHR(12288) a full-width space."),
            (
                "EVEN(",
                "NaN is missing too. Without EVEN, Parquet's statistics would hide it.",
            ),
        ),
    ),
    Dialect(
        "postgresql",
        "PostgreSQL",
        ignores_case=False,
        folds_to_lower=True,
        # It cuts a longer name short, with no error.
        name_limit=NameLimit(63, "bytes"),
        hidden_column=r"(ctid|tableoid|[cx]min|[cx]max)\Z",
        strings="prefixed",
        double_literal="{}::FLOAT8",
        text="CAST({} AS TEXT)",
        column_as_text="{}::TEXT",
        column_as_double="{}::FLOAT8",
        decimal_as_double="{}::FLOAT8",
        exact='{} COLLATE "C"',
        # In an SQL_ASCII database, BTRIM would take a character apart.
        trim="REGEXP_REPLACE({text}, {pattern}, '', 'g')",
        # A character that the encoding lacks is an error. The bytes are U+00A0, | and U+3000.
        padding=(
            r"REPLACE(E'^( |\t|_)+|( |\t|_)+$', '_', CONVERT_FROM(DECODE("
            "CASE WHEN GETDATABASEENCODING() ~ 'UTF8|SQL_ASCII|EUC_JIS' THEN 'c2a07ce38080' "
            "WHEN GETDATABASEENCODING() ~ 'EUC' THEN 'e38080' ELSE 'c2a0' END, 'hex'), 'UTF8'))"
        ),
        double="CAST({} AS FLOAT8)",
        casts_booleans=False,
        mismatches="{} !~ {}",
        is_not_text="PG_TYPEOF({}) <> ALL({text_types})",
        text_types="ARRAY(SELECT oid FROM pg_type WHERE typcategory IN ('S', 'E'))",
        # COALESCE sees through a domain.
        is_number=(
            "PG_TYPEOF(COALESCE({}, NULL))"
            " = ANY ('{{int2, int4, int8, float4, float8, numeric}}'::REGTYPE[])"
        ),
        is_fractional=(
            "PG_TYPEOF(COALESCE({}, NULL)) = ANY ('{{float4, float8, numeric}}'::REGTYPE[])"
        ),
        is_float32="PG_TYPEOF(COALESCE({}, NULL)) = 'float4'::REGTYPE",
        without_nan="NULLIF({}, 'NaN')",
        unpacked_row="({})",
        materialized="MATERIALIZED ",
        # It wants a name for `(row).*`, and a table's name before each column.
        lints=("AL03", "RF02"),
        notes=(("COALESCE(", "COALESCE gives the type behind a domain."),),
    ),
    Dialect(
        "mysql",
        "MySQL and MariaDB",
        quotes="``",
        impossible_name=r"\A\Z|[\x00\U00010000-\U0010ffff]|\s\Z",
        name_limit=NameLimit(64, "characters"),
        hidden_column=r"(?i)(_rowid|my_row_id|row_start|row_end)\Z",
        strings="hex",
        label_collation=" COLLATE utf8mb4_bin",
        text="CONVERT({} USING utf8mb4)",
        exact="CAST({} AS BINARY)",
        exact_is_binary=True,
        mismatches="{} NOT REGEXP {}",
        trim="REGEXP_REPLACE({text}, {pattern}, '')",
        double="CAST(IF(LENGTH({0}), {0}, NULL) AS DOUBLE)",
        reads_empty=True,
        number_as_double="CAST({} AS DOUBLE)",
        decimal_as_double="CAST({} AS DOUBLE)",
        # MariaDB gives UUID and INET6 a character set, but the coercibility of a number.
        is_not_text="CHARSET({0}) = 'binary' OR COERCIBILITY({0}) = 5",
        # Beside a number, a date or text stays text.
        is_number="COERCIBILITY(COALESCE({}, 0)) = 5",
        is_fractional=(
            "COERCIBILITY(COALESCE({0}, 0)) = 5"
            " AND CONCAT(0 * {0} + 9007199254740993) <> '9007199254740993'"
        ),
        # Only a FLOAT prints as another number than it holds.
        is_float32="COERCIBILITY({0}) = 5 AND {0} + 0e0 <> CONCAT({0}) + 0e0",
        # MySQL reads an ENUM as its position.
        is_false_number="COERCIBILITY({0}) < 5 AND LENGTH({0}) AND {0} + 0e0 <> CONCAT({0}) + 0e0",
        # Text has two hexadecimal digits for each byte.
        is_bit="HEX({0}) IN ('0', '1') AND {0} IN (0, 1)",
        not_a_number=(
            "CONVERT({} USING utf8mb4) NOT REGEXP"
            " '^( *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)? *)?$'"
        ),
        fail="EXP(1000 + LENGTH(CONCAT({message}, {column})))",
        fail_is_typed=False,
        layout="joins",
        # MariaDB has no way to name a column's value without adding it to `*`.
        prepares_in="tests",
        lateral=(
            "CROSS JOIN JSON_TABLE(JSON_ARRAY(",
            "\n), '$[0]' COLUMNS ({name} DOUBLE PATH '$')) AS {table}",
        ),
        # The two write VALUES differently.
        rules_table=("{name} ({columns}) AS (", ")"),
        unites_rows=True,
        notes=(
            ("COERCIBILITY(", "COERCIBILITY is 5 for numbers and dates, and less for text."),
            ("+ 0e0 <>", "An ENUM or a FLOAT differs from the number that its text spells."),
            ("9007199254740993", "Only a type of whole numbers prints 9007199254740993 as it is."),
            ("HEX(", "HEX gives one digit for a BIT(1), and never for text."),
            ("EXP(", "EXP overflows to stop the query, and the error shows the message."),
            ("IF(LENGTH(", "IF(LENGTH(...)) takes empty text for missing."),
            (" AS BINARY)", "AS BINARY makes case, accents and trailing spaces count."),
        ),
    ),
    Dialect(
        "spark",
        "Spark SQL",
        quotes="``",
        # Spark substitutes ${...} before it parses.
        impossible_name=r"\A\Z|\$\{",
        implicit_name=_BUILT_IN_NAME,
        strings="backslash",
        text="CAST({} AS STRING)",
        exact="COLLATE({}, 'UTF8_BINARY')",
        trim="BTRIM({text}, {characters})",
        checked_trim="BTRIM(COLLATE({column}, 'UTF8_BINARY'), {characters})",
        decimal_as_double="CAST({} AS DOUBLE)",
        mismatches="{} NOT RLIKE {}",
        is_not_text="NOT STARTSWITH(TYPEOF({}), 'string')",
        is_number="TYPEOF({}) RLIKE '^(.*int$|float|double|decimal|boolean)'",
        is_fractional="TYPEOF({}) RLIKE '^(float|double|decimal)'",
        is_float32="TYPEOF({}) = 'float'",
        is_false_number="STARTSWITH(TYPEOF({}), 'timestamp')",
        # With ANSI mode off, a bad cast gives NULL.
        not_a_number="TRY_CAST({} AS DOUBLE) IS NULL",
        without_nan="NANVL({}, NULL)",
        fail="RAISE_ERROR({message} || {text})",
        fails_on_null=True,
        fail_is_typed=False,
        packed_row="STRUCT(*) AS {}",
        # It takes the row's value for a table.
        lints=("RF03",),
    ),
    Dialect(
        "clickhouse",
        "ClickHouse",
        quotes="``",
        escaped_names=True,
        ignores_case=False,
        strings="backslash",
        code_unit="byte",
        implicit_name=_BUILT_IN_NAME,
        hidden_column=r"_(part|partition|block|row|table|database|path|file|size|time)(_|\Z)",
        text="toString({})",
        trim="replaceRegexpAll({text}, {pattern}, '')",
        double="toFloat64({})",
        mismatches="NOT match({}, {})",
        is_not_text="NOT match(toTypeName({}), '^(LowCardinality.|Nullable.|Fixed)*(String|Enum)')",
        is_number="match(toTypeName({}), '^(LowCard.*?|Nullable.)*(U?Int|Float|Decimal|Bool)')",
        is_fractional="match(toTypeName({}), '^(LowCardinality.|Nullable.)*(Float|Decimal)')",
        is_float32="match(toTypeName({}), 'Float32')",
        # An enum reads as its code.
        is_false_number="match(toTypeName({}), 'Enum')",
        not_a_number="toFloat64OrNull(toString({})) IS NULL",
        without_nan="if(isNaN({0}), NULL, {0})",
        nan_passes=(),
        fail="throwIf(notEmpty({text}), {message})",
        layout="aliases",
        packed_row=None,
        # A view forgets a list of columns after the name of a WITH clause.
        rules_table=_NAMED_VALUES,
        max_bytes=256 * 1024,
        size_setting="max_query_size",
    ),
    Dialect(
        "bigquery",
        "BigQuery",
        quotes="``",
        escaped_names=True,
        impossible_name=r'\A\Z|[\x00-\x1f!"$()*,./;?@\[\\\]^`{}~]',
        name_limit=NameLimit(300, "characters"),
        table_name_limit=NameLimit(1024, "bytes"),
        strings="backslash",
        text="CAST({} AS STRING)",
        exact="COLLATE({}, '')",
        checked_trim="TRIM(COLLATE({column}, ''), {characters})",
        double="CAST({} AS FLOAT64)",
        casts_booleans=False,
        implicit_name=_BUILT_IN_NAME,
        hidden_column=r"(?i)_(PARTITION|TABLE_|FILE_)",
        mismatches="NOT REGEXP_CONTAINS({}, {})",
        is_not_text="TYPEOF({}) <> 'STRING'",
        is_number="TYPEOF({}) IN ('INT64', 'FLOAT64', 'NUMERIC', 'BIGNUMERIC')",
        is_fractional="TYPEOF({}) IN ('FLOAT64', 'NUMERIC', 'BIGNUMERIC')",
        without_nan="IF(IS_NAN({0}), NULL, {0})",
        nan_passes=(),
        fail="ERROR({message} || {text})",
        fails_on_null=True,
        fail_is_typed=False,
        rules_table=("{name} AS (SELECT * FROM UNNEST(ARRAY<STRUCT<{typed_columns}>>[", "]))"),
        max_bytes=1024 * 1024,
        max_view_characters=256 * 1024,
    ),
    # The last two follow their engines' documentation and have not been run.
    Dialect(
        "snowflake",
        "Snowflake",
        ignores_case=False,
        name_limit=NameLimit(255, "characters"),
        strings="backslash",
        code_unit="utf-16",
        folds_to_upper=True,
        column_as_text="{}::VARCHAR",
        column_as_double="{}::DOUBLE",
        decimal_as_double="{}::DOUBLE",
        casts_booleans=False,
        # No collation at all: under any, TRIM and REGEXP_LIKE are restricted.
        exact="COLLATE({}, '')",
        mismatches="NOT REGEXP_LIKE({}, {})",
        is_not_text="NOT IS_VARCHAR(TO_VARIANT({}))",
        is_number="TYPEOF(TO_VARIANT({})) IN ('INTEGER', 'DECIMAL', 'DOUBLE')",
        is_fractional="TYPEOF(TO_VARIANT({})) IN ('DECIMAL', 'DOUBLE')",
        without_nan="NULLIF({}, 'NaN'::DOUBLE)",
        fail="({message} || {text})::{type}",
        packed_row=None,
        rules_table=("{name} ({columns}) AS (SELECT * FROM (VALUES", "))"),
    ),
    Dialect(
        "sqlserver",
        "SQL Server",
        quotes="[]",
        impossible_name=r"\A\Z|\x00| \Z",
        name_limit=NameLimit(128, "UTF-16 code units"),
        string_prefix="N",
        character="NCHAR({})",
        concatenation=" + ",
        code_unit="utf-16",
        booleans=("0", "1"),
        pads=True,
        text="CAST({} AS NVARCHAR(MAX))",
        exact="{} COLLATE latin1_general_bin2",
        trim="TRIM({characters} FROM {text})",
        padding="N' ' + NCHAR(9) + NCHAR(160) + NCHAR(12288)",
        is_true="CASE WHEN {text} IN ({true}) THEN 1 WHEN {text} <> '' THEN 0 END",
        # A plain cast makes 0 of blank text.
        double="CAST(IIF(LEN({0}) > 0, {0}, NULL) AS FLOAT)",
        reads_empty=True,
        mismatches=None,
        number_as_double="CAST({} AS FLOAT)",
        decimal_as_double="CAST({} AS FLOAT)",
        # The function that names a type, SQL_VARIANT_PROPERTY, cannot take VARCHAR(MAX).
        is_not_text="DATALENGTH(IIF(1 = 0, {}, N'')) > 0",
        is_number="CAST(IIF(1 = 0, {}, N'00') AS NVARCHAR(MAX)) <> N'00'",
        is_fractional="IIF(1 = 0, {}, 1) / 2 > 0",
        is_float32="CAST(IIF(1 = 0, {}, 16777217) AS FLOAT) <> 16777217",
        # The error of a cast to FLOAT would not quote the text.
        fail="CAST({message} + {text} AS INT)",
        layout="joins",
        rules_table=_NAMED_VALUES,
        notes=(
            ("IIF(1 = 0", "IIF(1 = 0, ...) gives its constant the column's type, to test that."),
            ("IIF(LEN(", "IIF(LEN(...)) takes empty text for missing."),
            ("N'%[ |]'", "A final | makes trailing spaces count."),
        ),
        # It wants a WITH clause for each CROSS APPLY.
        lints=("ST05",),
        # Ten levels in all, and preparing a column takes some.
        max_depth=6,
    ),
)
DIALECTS = {row.name: row for row in _ROWS}
_ALIASES = {
    "databricks": "spark",
    "mariadb": "mysql",
    "mssql": "sqlserver",
    "postgres": "postgresql",
    "tsql": "sqlserver",
}


def is_dialect(name: str) -> bool:
    return str(name).lower() in (*DIALECTS, *_ALIASES)


def dialect_named(name: str) -> Dialect:
    dialect = DIALECTS.get(_ALIASES.get(key := str(name).lower(), key))
    if dialect is None:
        raise unknown("dialect", str(name), DIALECTS)
    return dialect
