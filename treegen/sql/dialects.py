"""How each engine differs. A row states only what departs from the defaults."""

from treegen.errors import unknown
from treegen.sql.dialect import Dialect, NameLimit

__all__ = ["DIALECTS", "Dialect", "dialect_named"]

_BUILT_IN_NAME = r"(?i)(user|session_user|current_\w+|localtime(stamp)?|grouping__id)\Z"
_NAN_NOTE = ("'NaN'", "NaN is missing too.")

_ROWS = (
    Dialect(
        "sqlite",
        "SQLite",
        # An unknown "name" would be taken for a string.
        quotes="``",
        impossible_name=r"\x00",
        hidden_column=r"(?i)(rowid|oid|_rowid_)\Z",
        character="char({})",
        # TRUE would mean the column of that name, if there is one.
        booleans=("0", "1"),
        misreads_decimals=True,
        text="CAST({} AS TEXT)",
        untyped_functions=True,
        exact="{} COLLATE BINARY",
        trim="TRIM({text}, char({code_points}))",
        number_as_double="CAST({} AS REAL)",
        double="CAST(NULLIF({}, '') AS REAL)",
        reads_empty=True,
        mismatches=None,
        like=("GLOB", "*"),
        is_not_text="typeof({}) <> 'text'",
        is_number="typeof({}) IN ('integer', 'real')",
        is_fractional="typeof({}) = 'real'",
        # The comparison converts its right side only if all of that is a number.
        not_a_number="CAST({0} AS NUMERIC) <> NULLIF({0}, '')",
        fail="json_extract('[]', {message} || {column})",
        fail_is_typed=False,
        layout="subquery",
        bare_columns=True,
        lookup="values",
        # CROSS keeps the table in the outer loop, so its rows are scored once and stay in order.
        join="CROSS JOIN",
        notes=(
            (
                "json_extract(",
                "json_extract stops the query: its bad path is the message.",
            ),
            ("AS NUMERIC)", "Text differs from its NUMERIC cast unless all of it is a number."),
        ),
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
        exact="{} COLLATE C",
        # Twice as fast as TRIM, which builds its set of characters anew for each row.
        trim="regexp_replace({text}, {pattern}, '', 'g')",
        is_unpadded="{} GLOB '[0-z]*[0-z]'",
        is_empty="typeof({column}) = 'VARCHAR' AND {text} = ''",
        is_float32="typeof({}) = 'FLOAT'",
        is_bit_string="typeof({}) = 'BIT'",
        is_boolean="typeof({}) = 'BOOLEAN'",
        # The planner answers comparisons from a Parquet file's least and greatest value, which
        # leave NaN out. That can make any test true of it, and isnan or NULLIF miss it. It cannot
        # see through `even`.
        without_nan="IF(isnan(even({0})), NULL, {0})",
        is_nan="isnan(even(TRY_CAST({column} AS DOUBLE)))",
        nan_passes=("<=", ">", "in"),
        fail="error({message} || {column})",
        fail_is_typed=False,
        bare_columns=True,
        notes=(
            ("[:4]", "VARC and ENUM begin the names of the types that hold text."),
            (" GLOB ", "GLOB lets text without padding skip the slower trim."),
            ("even(", "NaN is missing too. Without even(), Parquet statistics would hide it."),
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
        double_literal="{}::float8",
        text="CAST({} AS text)",
        column_as_text="{}::text",
        column_as_double="{}::float8",
        exact='{} COLLATE "C"',
        trim="BTRIM({text}, {characters})",
        # Unlike getdatabaseencoding(), the test is a constant. So the planner drops the other arm
        # before it runs chr(), which fails outside UTF8.
        trim_beyond_ascii=(
            r"CASE WHEN length(E'\xf0\xa1\xa1\xa1') = 1 THEN BTRIM({text}, {joined})"
            " ELSE convert_from(decode(regexp_replace(encode(convert_to({text}, 'UTF8'), 'hex'),"
            " '^({utf8})+|({utf8})+$', '', 'g'), 'hex'), 'UTF8') END"
        ),
        double="CAST({} AS float8)",
        casts_booleans=False,
        mismatches="{} !~ {}",
        is_not_text="pg_typeof({}) <> ALL ({text_types})",
        text_types="ARRAY(SELECT oid FROM pg_type WHERE typcategory IN ('S', 'E'))",
        # COALESCE sees through a domain.
        is_number=(
            "pg_typeof(COALESCE({}, NULL))"
            " = ANY ('{{int2, int4, int8, float4, float8, numeric}}'::regtype[])"
        ),
        is_fractional=(
            "pg_typeof(COALESCE({}, NULL)) = ANY ('{{float4, float8, numeric}}'::regtype[])"
        ),
        is_empty="pg_typeof({column}) IN ('text', 'varchar', 'bpchar') AND {text} = ''",
        is_float32="pg_typeof(COALESCE({}, NULL)) = 'float4'::regtype",
        without_nan="NULLIF({}, 'NaN')",
        layout="lateral",
        bare_columns=True,
        lateral_end="OFFSET 0",
        pick=("(ARRAY[", "])[{}]"),
        # The subquery is run once, where the bare call would be run for each row.
        pick_from_long_text=("(SELECT to_jsonb(ARRAY[", "])) ->> ({} - 1)"),
        notes=(
            ("convert_to(", "The length is 1 in a UTF8 database. Any other trims UTF-8 bytes."),
            ("typcategory", "The types in categories S and E are strings and enums."),
            ("' || ", "Casting a message stops the query, and shows it."),
            ("COALESCE(", "COALESCE gives the type behind a domain."),
            _NAN_NOTE,
        ),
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
        # MariaDB gives UUID and INET6 a character set, but the coercibility of a number.
        is_not_text="(CHARSET({0}) = 'binary' OR COERCIBILITY({0}) = 5)",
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
        fail="EXP(1000 + LENGTH(CONCAT({message}, {text})))",
        # MariaDB has no way to name a value without adding it to `*`.
        fail_is_typed=False,
        layout="inline",
        lookup="union",
        join="STRAIGHT_JOIN",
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
        exact="{} COLLATE UTF8_BINARY",
        trim="BTRIM({text}, {characters})",
        mismatches="{} NOT RLIKE {}",
        is_not_text="NOT startswith(typeof({}), 'string')",
        is_number="typeof({}) RLIKE '^(.*int$|float|double|decimal|boolean)'",
        is_fractional="typeof({}) RLIKE '^(float|double|decimal)'",
        is_empty="startswith(typeof({column}), 'string') AND {text} = ''",
        is_float32="typeof({}) = 'float'",
        is_false_number="startswith(typeof({}), 'timestamp')",
        # With ANSI mode off, a bad cast gives NULL.
        not_a_number="TRY_CAST({0} AS DOUBLE) IS NULL AND {0} IS NOT NULL",
        without_nan="NANVL({}, NULL)",
        fail="raise_error(concat({message}, {text}))",
        fails_on_null=True,
        fail_is_typed=False,
        packed_row="struct({0}.*) AS {0}",
        bare_columns=True,
        pick=("element_at(array(", "), {})"),
        notes=(("NANVL(", "NANVL makes NaN missing too."),),
    ),
    Dialect(
        "clickhouse",
        "ClickHouse",
        quotes="``",
        escaped_names=True,
        ignores_case=False,
        strings="backslash",
        code_unit="byte",
        hidden_column=r"_(part|partition|block|row|table|database|path|file|size|time)(_|\Z)",
        text="toString({})",
        trim="replaceRegexpAll({text}, {pattern}, '')",
        double="toFloat64({})",
        mismatches="NOT match({}, {})",
        is_not_text="NOT match(toTypeName({}), '^(LowCardinality.|Nullable.|Fixed)*(String|Enum)')",
        is_number="match(toTypeName({}), '^(LowCard.*?|Nullable.)*(U?Int|Float|Decimal|Bool)')",
        is_fractional="match(toTypeName({}), '^(LowCardinality.|Nullable.)*(Float|Decimal)')",
        is_empty="match(toTypeName({column}), 'String') AND {text} = ''",
        is_float32="match(toTypeName({}), 'Float32')",
        # An enum reads as its code.
        is_false_number="match(toTypeName({}), 'Enum')",
        not_a_number="toFloat64OrNull(toString({0})) IS NULL AND {0} IS NOT NULL",
        without_nan="if(isNaN({0}), NULL, {0})",
        nan_passes=(),
        fail="throwIf(notEmpty({text}), {message})",
        layout="aliases",
        notes=(("isNaN(", "NaN is missing too."),),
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
        double="CAST({} AS FLOAT64)",
        casts_booleans=False,
        implicit_name=_BUILT_IN_NAME,
        hidden_column=r"(?i)_(PARTITION|TABLE_|FILE_)",
        mismatches="NOT REGEXP_CONTAINS({}, {})",
        is_not_text="TYPEOF({}) <> 'STRING'",
        is_number="TYPEOF({}) IN ('INT64', 'FLOAT64', 'NUMERIC', 'BIGNUMERIC')",
        is_fractional="TYPEOF({}) IN ('FLOAT64', 'NUMERIC', 'BIGNUMERIC')",
        is_empty="TYPEOF({column}) = 'STRING' AND {text} = ''",
        without_nan="IF(IS_NAN({0}), NULL, {0})",
        nan_passes=(),
        fail="ERROR({message} || {text})",
        fails_on_null=True,
        fail_is_typed=False,
        bare_columns=True,
        pick=("[", "][ORDINAL({})]"),
        notes=(("IS_NAN(", "NaN is missing too."),),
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
        casts_booleans=False,
        # No collation at all: under any, TRIM and REGEXP_LIKE are restricted.
        exact="COLLATE({}, '')",
        mismatches="NOT REGEXP_LIKE({}, {})",
        is_not_text="NOT IS_VARCHAR(TO_VARIANT({}))",
        is_number="TYPEOF(TO_VARIANT({})) IN ('INTEGER', 'DECIMAL', 'DOUBLE')",
        is_fractional="TYPEOF(TO_VARIANT({})) IN ('DECIMAL', 'DOUBLE')",
        is_empty="IS_VARCHAR(TO_VARIANT({column})) AND {text} = ''",
        without_nan="NULLIF({}, 'NaN'::DOUBLE)",
        layout="lateral",
        lateral=", LATERAL",
        # A lateral view may not stand on the left of a join.
        lookup="decode",
        pick=("DECODE({},", ")"),
        notes=(("' || ", "Casting a message stops the query, and shows it."), _NAN_NOTE),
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
        exact="{} COLLATE Latin1_General_100_BIN2",
        trim="TRIM({characters} FROM {text})",
        # A plain cast makes 0 of blank text.
        double="CAST(IIF(LEN({0}) > 0, {0}, NULL) AS FLOAT)",
        reads_empty=True,
        mismatches=None,
        number_as_double="CAST({} AS FLOAT)",
        # The function that names a type, SQL_VARIANT_PROPERTY, cannot take VARCHAR(MAX).
        is_not_text="DATALENGTH(IIF(1 = 0, {}, N'')) > 0",
        is_number="CAST(IIF(1 = 0, {}, N'00') AS NVARCHAR(MAX)) <> N'00'",
        is_fractional="IIF(1 = 0, {}, 1) / 2 > 0",
        is_float32="CAST(IIF(1 = 0, {}, 16777217) AS FLOAT) <> 16777217",
        # The error of a cast to FLOAT would not quote the text.
        fail="CAST({message} + {text} AS INT)",
        layout="lateral",
        lateral="CROSS APPLY",
        lookup="values",
        notes=(
            ("IIF(1 = 0", "IIF(1 = 0, ...) gives its constant the column's type, to test that."),
            (" AS INT)", "Casting a message stops the query, and shows it."),
            ("IIF(LEN(", "IIF(LEN(...)) takes empty text for missing."),
            ("N'%[ |]'", "A final | makes trailing spaces count."),
        ),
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
