"""Builds generated Go with a small program around it, and runs that."""

import re
from string import Template

from treegen.emit.backends.go import field_names
from treegen.emit.lowering.typed import kind_of_field
from treegen.verification.runners.job import (
    EngineAnswer,
    Job,
    find_program,
    folder_with,
    run_program,
    run_rows,
)

_MAIN = Template(r"""
package main

import ("bufio"; "encoding/hex"; "fmt"; "os"; "reflect"; "strconv"; "strings")

func textCell(cell string) string {
	bytes, _ := hex.DecodeString(cell[1:])
	return string(bytes)
}
func verbatimCell(cell string) *string {
	if cell == "-" { return nil }
	text := textCell(cell)
	return &text
}
func numberCell(cell string) *float64 {
	if value, err := strconv.ParseFloat(cell, 64); err == nil { return &value }
	return nil
}
func booleanCell(cell string) *bool {
	if value, err := strconv.ParseBool(cell); err == nil { return &value }
	return nil
}
func labelCell(label any, answered ...bool) string {
	if len(answered) > 0 && !answered[0] { return "-" }
	if reflect.TypeOf(label).Kind() == reflect.String { return fmt.Sprintf("'%x", label) }
	return fmt.Sprint(label)
}
func main() {
	input, output := bufio.NewReader(os.Stdin), bufio.NewWriter(os.Stdout)
	defer output.Flush()
	for line, err := input.ReadString('\n'); err == nil; line, err = input.ReadString('\n') {
		cells := strings.Fields(line)
		_ = cells
		row := Row{$fields}
		fmt.Fprint(output, labelCell(Predict(row)))
		$statements
	}
}
""")
_PROBABILITIES = """byLabel := PredictProba(row)
if byLabel != nil { for _, label := range Classes { fmt.Fprint(output, " ", byLabel[label]) } }"""
_RULE = """fmt.Fprintf(output, " '%x '%x\\n", FindRule(row).ID, FindRule(row).Reason)"""
_NO_RULE = 'fmt.Fprintln(output, " - -")'


def run(job: Job) -> list[EngineAnswer]:
    names = field_names(job.model)
    fields = [
        f"{names[feature.name]}: {kind_of_field(feature)}Cell(cells[{at}])"
        for at, feature in enumerate(job.model.tested.values())
    ]
    statements = [_PROBABILITIES] if "probability" in job.settings.outputs else []
    statements.append(_RULE if job.settings.explains else _NO_RULE)
    sources = {
        # In one package the two files need no module.
        "tree.go": re.sub(r"(?m)^package \w+", "package main", job.source, count=1),
        "main.go": _MAIN.substitute(fields=", ".join(fields), statements="\n".join(statements)),
    }
    with folder_with(sources) as folder:
        # Windows needs the suffix, and other systems do not mind it.
        options = ["-ldflags=-s -w", "-o", "main.exe"]
        run_program(find_program("go"), "build", *options, "main.go", "tree.go", folder=folder)
        return run_rows(job, folder / "main.exe")
