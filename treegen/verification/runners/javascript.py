"""Runs generated JavaScript with node."""

import json
from typing import Any

from treegen.errors import EngineError
from treegen.model import Feature
from treegen.verification.runners.job import (
    EngineAnswer,
    Job,
    find_program,
    folder_with,
    run_program,
)

_MAIN = """
import { readFileSync } from "node:fs";
import * as tree from "./tree.mjs";
const { classes, names, rows } = JSON.parse(readFileSync(0, "utf8"));
// A number comes as text in a list, as JSON has no NaN or Infinity.
const cell = (value) => (Array.isArray(value) ? Number(value[0]) : value);
const answers = rows.map((cells) => {
  const row = Object.fromEntries(names.map((name, i) => [name, cell(cells[i])]));
  try {
    const shares = tree.predictProba?.(row);
    const [rule, reason] = tree.explain?.(row) ?? [];
    return [tree.predict(row), classes.map((label) => shares?.[label]), rule, reason];
  } catch (error) {
    return String(error);
  }
});
process.stdout.write(JSON.stringify(answers));
"""


def run(job: Job) -> list[EngineAnswer]:
    node, names = find_program("node"), list(job.model.tested)

    def cell(feature: Feature, value: Any) -> Any:
        is_typed = feature.kind != "text" or feature.any_type
        value = job.portable(feature.name, value, isinstance(value, str) or is_typed)
        return [json.dumps(value)] if isinstance(value, float) else value

    rows = job.converted(cell)
    classes = job.model.classes if "probability" in job.settings.outputs else ()
    given = json.dumps({"classes": classes, "names": names, "rows": rows}).encode()
    with folder_with({"tree.mjs": job.source, "main.mjs": _MAIN}) as folder:
        answers = json.loads(run_program(node, folder / "main.mjs", given=given))
    return [
        EngineError(each)
        if isinstance(each, str)
        else job.answer(job.with_point(each[0]), *each[1:])
        for each in answers
    ]
