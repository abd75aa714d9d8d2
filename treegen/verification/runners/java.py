"""Compiles generated Java with a small program around it, and runs that."""

from string import Template

from treegen.emit.backends.java import class_name, field_names
from treegen.verification.runners.job import (
    EngineAnswer,
    Job,
    find_program,
    folder_with,
    run_program,
    run_rows,
)

# Types go by their full names, as the generated class may have the name of any of them.
_MAIN = Template(r"""
$package
class $$Main {
    static String text(String cell) {
        if (cell.equals("-")) return null;
        byte[] bytes = java.util.HexFormat.of().parseHex(cell.substring(1));
        return new String(bytes, java.nio.charset.StandardCharsets.UTF_8);
    }
    static Double number(String cell) { return cell.equals("-") ? null : Double.valueOf(cell); }
    static Boolean truth(String cell) { return cell.equals("-") ? null : Boolean.valueOf(cell); }
    static String cell(java.lang.Object value) {
        if (value == null) return "-";
        if (value instanceof java.lang.Number || value instanceof Boolean) return value.toString();
        byte[] bytes = value.toString().getBytes(java.nio.charset.StandardCharsets.UTF_8);
        return "'" + java.util.HexFormat.of().formatHex(bytes);
    }
    public static void main(String[] arguments) throws java.io.IOException {
        var input = new java.io.BufferedReader(new java.io.InputStreamReader(java.lang.System.in));
        var output = new java.io.PrintWriter(java.lang.System.out);
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String[] cells = line.split(" ");
            var row = new $tree.Row();
            $setters
            output.print(cell($tree.predict(row)));
            $statements
            output.println();
        }
        output.flush();
    }
}
""")
_READ = {"text": "text", "number": "number", "boolean": "truth"}
_PROBABILITIES = Template("""var byLabel = $tree.predictProba(row);
if (byLabel != null)
    for (var label : $tree.CLASSES) output.append(' ').print(byLabel.get(label));""")
_RULE = Template("""var rule = $tree.findRule(row);
output.append(' ').append(cell(rule.id())).append(' ').append(cell(rule.reason()));""")
# A short run gains nothing from the optimising compiler or from a collector with threads.
_QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")


def run(job: Job) -> list[EngineAnswer]:
    tree, package = class_name(job.settings), job.settings.package
    names = field_names(job.model)
    setters = [
        f"row.{names[feature.name]}({_READ[feature.kind]}(cells[{at}]));"
        for at, feature in enumerate(job.model.tested.values())
    ]
    statements = (
        [_PROBABILITIES.substitute(tree=tree)] if "probability" in job.settings.outputs else []
    )
    statements.append(
        _RULE.substitute(tree=tree) if job.settings.explains else 'output.print(" - -");'
    )
    main = _MAIN.substitute(
        package=f"package {package};" if package else "",
        tree=tree,
        setters="\n".join(setters),
        statements="\n".join(statements),
    )
    # No generated class has a dollar in its name.
    entry = f"{package}.$Main" if package else "$Main"
    with folder_with({f"{tree}.java": job.source, "$Main.java": main}) as folder:
        options = [f"-J{each}" for each in _QUICK_START]
        options += ["-proc:none", "-encoding", "UTF-8"]
        run_program(
            find_program("javac"), *options, "-cp", folder, "-d", folder, *folder.glob("*.java")
        )
        return run_rows(job, find_program("java"), *_QUICK_START, "-cp", folder, entry)
