"""Compiles generated C with a small program around it, and runs that."""

import math
from functools import partial
from string import Template
from typing import Any

from treegen.emit.backends.c import field_names, prefix_of
from treegen.emit.lowering.returns import label_types
from treegen.model import Feature
from treegen.verification.runners.job import (
    EngineAnswer,
    Job,
    find_program,
    folder_with,
    run_program,
)

# Cells arrive each ended by a NUL and led by "-" for missing or "+"; answers leave the same way.
_MAIN = Template(r"""
#include <stdio.h>
#include <stdlib.h>
#include "tree.h"
static char input[$size], *at = input;
static const char *next(void) {
    const char *cell = at;
    at += strlen(at) + 1;
    return *cell == '-' ? NULL : cell + 1;
}
static void text(const char *value) { printf("%c%s%c", value ? '+' : '-', value ? value : "", 0); }
static void number(double value) {
    if (isnan(value)) text(NULL);
    else printf("+%.17g%c", value, 0);
}
static void whole(long long value) { printf("+%lld%c", value, 0); }
int main(void) {
    ${prefix}_row row = {0};
    if (fread(input, 1, $size, stdin) != $size) return 1;
    for (long index = 0; index < $rows; index++) {
        $statements
    }
    return 0;
}
""")
_READ = {"text": "next()", "number": "strtod(next(), NULL)", "boolean": "atoi(next())"}


def run(job: Job) -> list[EngineAnswer]:
    compiler, prefix = find_program("gcc", "cc", "clang"), prefix_of(job.settings)
    types = label_types(job.model)
    label_type = str if str in types else float if float in types else int
    write = {str: "text", float: "number", int: "whole"}[label_type]
    fields = field_names(job.model)
    statements = [f"row.{fields[name]} = {_READ[f.kind]};" for name, f in job.model.tested.items()]
    calls = {kind: f"text({prefix}_{kind}(&row));" for kind in ("rule", "reason")}
    calls["label"] = f"{write}({prefix}_predict(&row));"
    shares = f"{prefix}_predict_proba(&row)"
    share = f"if ({shares}) number({shares}[{{}}]); else text(NULL);"
    statements += [calls.get(column.kind, share.format(column.index)) for column in job.columns]
    encoded = [None if None in row else b"".join(row) for row in job.converted(partial(_cell, job))]
    held = [row for row in encoded if row is not None]
    given = b"".join(held) + b"\0"
    parts = {"size": len(given), "rows": len(held), "statements": "\n".join(statements)}
    sources = {"tree.h": job.source, "main.c": _MAIN.substitute(parts, prefix=prefix)}
    with folder_with(sources) as folder:
        run_program(compiler, "-std=c99", folder / "main.c", "-o", folder / "main", "-lm")
        cells = iter(run_program(folder / "main", given=given).decode().split("\0"))
    readers = [{"label": label_type, "probability": float}.get(c.kind, str) for c in job.columns]
    return [
        None
        if row is None
        else [None if (cell := next(cells)) == "-" else read(cell[1:]) for read in readers]
        for row in encoded
    ]


def _cell(job: Job, feature: Feature, cell: Any) -> bytes | None:
    """None if a C string cannot hold it."""
    # The header cleans text, and leaves the parsing of numbers and booleans to its caller.
    raw = isinstance(cell, str if feature.kind == "text" else float)
    value: Any = job.portable(feature.name, cell, raw and feature.kind != "boolean")
    if feature.kind == "number":
        value = math.nan if value is None else value
    elif feature.kind == "boolean":
        value = -1 if value is None else int(value)
    elif value and "\0" in value:
        return None
    return b"-\0" if value is None else f"+{value}\0".encode()
