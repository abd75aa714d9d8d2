"""TypeScript, Java and Go under their strictest checks, and as their users call them.

The matrix in tests/verification compares their answers with the interpreter's.
"""

import subprocess
from dataclasses import replace
from math import inf, nextafter

import pytest
from hypothesis import given, settings

import treegen
from tests import trees
from tests.engines import EXAMPLES, PLAIN, answers, assert_agrees, compare, program
from tests.trees import from_sql
from tests.verification.test_returns import BOTH, CHURN, shares
from treegen.code import camel_case, styled_names, upper_case
from treegen.errors import TreegenError, Unsupported
from treegen.model import PADDING, Node
from treegen.model.assembling.ordered import entries, with_ordered
from treegen.model.assembling.overrides import with_overrides
from treegen.verification.runners import EMBEDDED, open_runner

LANGUAGES = ["typescript", "java", "go"]
# Each would end a string or a comment, or is a name that the code has its own use for.
AWKWARD = ['\\u0022); "', "\\u000a x", "*/ `${x}`", "a\nb\r", "\ufeff\u2028\0", "🐧 é", "\\"]
NAMES = ["row", "class", "func", "hashCode", "readText", "is", "math", "nil", "__proto__", "東京"]
NAMES += ["value", "unset", "columnsSet", "checkComplete"]


@pytest.fixture(scope="module", params=LANGUAGES)
def typed(request):
    with open_runner(request.param) as runner:
        yield runner


def awkward():
    tree = "last"
    for at, name in enumerate([*NAMES, *AWKWARD]):
        word = AWKWARD[at % len(AWKWARD)]
        tests = [{word: word, "q": tree}, {("<=", at): word, (">", at): tree}, {True: tree}]
        tree = {name: tests[at % 3]}
    return replace(treegen.from_dict(tree), target=AWKWARD[1])


def cleaned():
    number = {("<=", nextafter(18, -inf)): "young", (">", nextafter(18, -inf)): "old"}
    model = treegen.from_dict({"sky": {"sunny": {"age": number}, ("missing",): "none"}}, "other")
    by_name = {
        "sky": {"trim": PADDING, "missing": ("NA",), "spellings": (("Sunny", "sunny"),)},
        "age": {"missing": ("-999",)},
    }
    features = tuple(replace(each, **by_name[each.name]) for each in model.features)
    return replace(model, features=features)


def overridden(*conditions):
    whens = " ".join(f"WHEN {each} THEN 'yes'" for each in conditions)
    return with_overrides(CHURN, from_sql(f"CASE {whens} END", None))


def wordy():
    """Conditions and reasons too long for a line, of columns named as the code's own variables."""
    listed = ", ".join(f"'category {at}'" for at in range(20))
    return overridden(
        f"(label IN ({listed}) OR rule > 1) AND (probability > 2 OR plan NOT IN ({listed}))",
        f"probabilities IN ({listed}) AND positive_probability < 1 AND apply_cutoff > 1",
    )


@pytest.fixture(scope="module")
def variants():
    models = [trees.example("penguins"), awkward(), cleaned(), treegen.from_dict("ok")]
    models += [treegen.from_dict({"a": {"b": label}}) for label in (2**40, 0.5, True)]
    models += [treegen.from_dict(trees.balanced(8)), trees.with_policy(), trees.with_policy()]
    models += [trees.prices(), trees.staircase([*trees.MEANS, None])]

    @settings(max_examples=15)
    @given(trees.any_models())
    def collect(model):
        models.append(model)

    collect()
    found = []
    for at, model in enumerate(models):
        more = ["label,probability,rule,reason", "probability"][at % 2]
        found += [(model, "label"), (model, more if model.has_probabilities else "rule")]
    lone = replace(CHURN, nodes=(replace(CHURN.nodes[0], split=None, children=(), label="no"),))
    two_classes = [CHURN, wordy(), lone, shares(), shares(False, True), shares(0.5, 1.5)]
    two_classes.append(with_overrides(lone, from_sql("CASE WHEN a > 1 THEN 'yes' END", None)))
    two_classes.append(with_ordered(wordy(), [entries(wordy())[0]._replace(leaf=Node(None))]))
    return [*found, *((model, BOTH) for model in two_classes), (wordy(), "probability,reason")]


def write_all(variants, folder, to, name):
    paths = [folder / name.format(at) for at in range(len(variants))]
    for at, (model, outputs) in enumerate(variants):
        paths[at].parent.mkdir(exist_ok=True)
        source = treegen.compile(model, to, outputs=outputs, name=f"m{at}")
        paths[at].write_text(source, "utf-8")
    return paths


def output_of(folder, name, *arguments):
    command = [program(name), *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, (done.stdout + done.stderr)[:3000]
    return done.stdout


def test_typescript_is_clean(variants, tmp_path):
    flags = "--strict --noUnusedLocals --noUnusedParameters --noUncheckedIndexedAccess --noEmit"
    paths = write_all(variants, tmp_path, "typescript", "m{}.ts")
    output_of(tmp_path, "tsc", *flags.split(), "--target", "es2019", "--lib", "es2019", *paths)


def test_java_is_clean_in_any_encoding(variants, tmp_path):
    paths = write_all(variants, tmp_path, "java", "M{}.java")
    output_of(tmp_path, "javac", "-Xlint:all", "-Werror", "-encoding", "ascii", *paths)


def test_go_is_clean(variants, tmp_path):
    write_all(variants, tmp_path, "go", "m{}/rules.go")
    (tmp_path / "go.mod").write_text("module rules\n\ngo 1.18\n")
    assert output_of(tmp_path, "gofmt", "-d", ".") == ""
    output_of(tmp_path, "go", "vet", "./...")


def test_awkward_names_and_values(typed):
    assert_agrees(typed, awkward())


@pytest.mark.parametrize("to", ["java", "go"])
def test_long_statements_are_wrapped_and_keep_their_meaning(to):
    for outputs in (BOTH, "probability,reason"):
        source = treegen.compile(wordy(), to, outputs=outputs)
        assert max(map(len, source.expandtabs(4).splitlines())) <= 100
    with open_runner(to) as runner:
        assert_agrees(runner, wordy())


def test_more_overrides_than_one_java_method_holds():
    model = overridden(*(f"months = {at}" for at in range(100, 2100)))
    rows = [dict.fromkeys(model.tested) | {"months": months} for months in (2099.0, 2100.0)]
    with open_runner("java") as runner:
        found = answers(runner, model, rows, BOTH)
    assert [label for label, *_ in found] == ["yes", "no"]


def test_text_and_numbers_are_cleaned(typed):
    cells = [("\xa0Sunny ", 18.0), ("sunny", nextafter(18, 0)), ("sunny", -999.0), (" NA", 1.0)]
    rows = [{"sky": sky, "age": age} for sky, age in [*cells, ("SUNNY", 1.0)]]
    labels = [label for (label,) in answers(typed, cleaned(), rows)]
    assert labels == ["old", "young", "other", "none", "other"]
    assert "age < 18" in treegen.compile(cleaned(), typed.backend)


def test_every_output_in_a_package(typed):
    chosen = replace(PLAIN, package="shop")
    result = compare(typed, trees.example("penguins"), settings=chosen)
    assert result.ok and result.reached == result.leaves


def test_more_constants_than_one_java_class_holds():
    # A double takes two of a class's 65,535 entries.
    tree = {(">", at + 0.5, "<=", at + 1.5): at % 2 for at in range(34_000)}
    tree |= {("<=", 0.5): 7, (">", 34_000.5): 7}
    rows = [{"x": x} for x in (1.0, 2.0, 17_001.5, 34_000.0)]
    with open_runner("java") as runner:
        found = answers(runner, treegen.from_dict({"x": tree}, 7), rows)
    assert [label for (label,) in found] == [0, 1, 0, 1]


def test_a_reason_longer_than_a_java_constant():
    names = [f"{'東' * 30}{at}" for at in range(1000)]
    model = treegen.from_dict({"c": dict.fromkeys(names, "listed")}, "other")
    with open_runner("java") as runner:
        [[reason]] = answers(runner, model, [{"c": "new"}], "reason")
    assert len(reason.encode()) > 2**16 and all(name in reason for name in names)


def test_a_java_class_is_named_after_its_file(cli, tmp_path):
    model = EXAMPLES / "fish" / "fish.model.json"
    cli("compile", model, "--package", "com.example", "-o", "FishRules.java")
    (tmp_path / "Main.java").write_text(
        """import com.example.FishRules;
        class Main { public static void main(String[] arguments) {
            var row = new FishRules.Row().flippers(null).noSurfacing(null);
            System.out.print(FishRules.predict(row).name());
        } }"""
    )
    output_of(tmp_path, "javac", "-d", ".", "FishRules.java", "Main.java")
    row = dict.fromkeys(treegen.load(model).tested)
    assert output_of(tmp_path, "java", "Main") == treegen.classify(treegen.load(model), row).upper()
    assert "try FishRules.java" in cli("compile", model, "-o", "fish-rules.java", code=2).stderr


@pytest.mark.parametrize("outputs", ["label", "label,rule"])
def test_a_java_caller_sets_every_column_by_name(tmp_path, outputs):
    (tmp_path / "Main.java").write_text(
        """class Main { public static void main(String[] arguments) {
            System.out.println(Loans.predict(new Loans.Row().age(30.0).income(50000.0)));
            System.out.println(Loans.predict(new Loans.Row().income(null).age(17.0)));
            try {
                Loans.predict(new Loans.Row().age(17.0).age(17.0));
            } catch (IllegalArgumentException error) {
                System.out.println(error.getMessage());
            }
        } }"""
    )
    whens = ["WHEN age < 18 THEN 'decline'", "WHEN income < 15000 THEN 'decline'"]
    for order in (whens, whens[::-1]):
        model = from_sql(f"CASE {' '.join(order)} ELSE 'approve' END", None)
        source = treegen.compile(model, "java", name="loans", outputs=outputs)
        (tmp_path / "Loans.java").write_text(source)
        output_of(tmp_path, "javac", "Loans.java", "Main.java")
        assert output_of(tmp_path, "java", "Main").splitlines() == [
            "approve",
            "decline",
            'column "income" is not set; set it to null if it is missing',
        ]


def test_one_java_method_reads_the_most_columns():
    names = [f"x{at}" for at in range(500)]
    condition = " AND ".join(f"{name} > 0" for name in names)
    model = from_sql(f"CASE WHEN {condition} THEN 'all' ELSE 'some' END", None)
    row = dict.fromkeys(names, 1.0)
    with open_runner("java") as runner:
        found = answers(runner, model, [row, row | {"x499": None}])
    assert [label for (label,) in found] == ["all", "some"]


def test_typescript_refuses_an_absent_column_or_another_type(tmp_path):
    (tmp_path / "rules.mts").write_text(treegen.compile(cleaned(), "typescript"))
    output_of(tmp_path, "tsc", "--target", "es2019", "--lib", "es2019", "rules.mts")
    script = """import { predict } from "./rules.mjs";
        for (const row of [{sky: "x"}, {sky: "x", age: ""}])
          try { predict(row); } catch (error) { console.log(error.message); }"""
    printed = output_of(tmp_path, "node", "--input-type=module", "-e", script)
    assert printed == 'column "age" must be a number or null\n' * 2


@pytest.mark.parametrize(
    ("to", "tree", "message"),
    [
        ("java", {"a": {"p": 1, "q": "b"}}, "labels of one type"),
        ("go", {"a": {"p": 2**63}}, "no exact number"),
        ("c", {"a": {"p": 2**53 + 1, "q": 0.5}}, "no exact number"),
        ("java", {"a": {f"c{at}": "b" for at in range(5001)}}, "one test of 'a'"),
        ("java", {"a": {f"c{at}": {f"x{at}": {"p": "b"}} for at in range(500)}}, "tests 501"),
    ],
)
def test_refusals(to, tree, message):
    with pytest.raises(Unsupported, match=message):
        treegen.compile(tree, to)


@pytest.mark.parametrize("to", ["java", "go"])
@pytest.mark.parametrize("package", ["", "a b", "a;", "a..b", "import", "a\n"])
def test_a_package_is_only_a_name(to, package):
    with pytest.raises(TreegenError, match=r"is not a \w+ package"):
        treegen.compile({"a": {"p": "q"}}, to, package=package)


def test_names():
    labels = styled_names(["<=50K", ">50K", "-1", "yes", "Yes", "élevé"], upper_case, "label")
    assert " ".join(labels.values()) == "AT_MOST_50K OVER_50K MINUS_1 YES YES_2 ELEVE"
    columns = styled_names(["bill_length", "class", "2nd", "ZIP"], camel_case, "column", ["class"])
    assert " ".join(columns.values()) == "billLength classValue column2nd zip"


def test_a_plain_verify_starts_no_slow_compiler():
    assert not set(LANGUAGES) & set(EMBEDDED)
