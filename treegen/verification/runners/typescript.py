"""Compiles generated TypeScript with tsc, and runs it with node."""

import json
from string import Template

from treegen.verification.runners.job import (
    EngineAnswer,
    Job,
    find_program,
    folder_with,
    run_program,
    run_rows,
)

_MAIN = Template(r"""
import { readFileSync } from "node:fs";
import * as tree from "./tree.mjs";
const names = $names;
const read = (cell) => {
  if (cell[0] === "'") return Buffer.from(cell.slice(1), "hex").toString();
  return cell === "-" ? null : /true|false/.test(cell) ? cell === "true" : Number(cell);
};
const write = (value) =>
  typeof value === "string" ? "'" + Buffer.from(value).toString("hex") : String(value ?? "-");
const answers = readFileSync(0, "utf8").split("\n").slice(0, -1).map((line) => {
  const cells = line.split(" ");
  const row = Object.fromEntries(names.map((name, index) => [name, read(cells[index])]));
  const byLabel = tree.predictProba?.(row);
  const shares = byLabel ? tree.CLASSES.map((label) => byLabel[label]) : [];
  const rule = tree.findRule?.(row);
  return [tree.predict(row), ...shares, rule?.id, rule?.reason].map(write).join(" ") + "\n";
});
process.stdout.write(answers.join(""));
""")
_OPTIONS = {
    "strict": True,
    "noEmitOnError": True,
    "target": "es2019",
    "module": "es2020",
    # The types of the browser and of installed packages take most of tsc's time.
    "lib": ["es2019"],
    "types": [],
    "skipLibCheck": True,
}


def run(job: Job) -> list[EngineAnswer]:
    sources = {
        "tree.mts": job.source,
        "main.mjs": _MAIN.substitute(names=json.dumps(list(job.model.tested))),
        "tsconfig.json": json.dumps({"compilerOptions": _OPTIONS, "files": ["tree.mts"]}),
    }
    with folder_with(sources) as folder:
        run_program(find_program("tsc"), "--project", folder)
        return run_rows(job, find_program("node"), folder / "main.mjs")
