"""Generated Python beside m2cgen's for the same tree, and the time it takes to compile."""

import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import m2cgen
import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import treegen
from benchmarks.measure import print_ratios, process, seconds
from benchmarks.synthetic import TARGET, mixed_table


def fitted(rows: int, leaves: int, columns: int = 20) -> tuple[Pipeline, pd.DataFrame]:
    frame = mixed_table(rows, columns, noise=0.3 if leaves > 1000 else 0.1).to_pandas()
    text = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = ColumnTransformer(
        [("text", text, make_column_selector(dtype_exclude="number"))], remainder="passthrough"
    )
    tree = DecisionTreeClassifier(max_leaf_nodes=leaves, max_depth=40, random_state=0)
    features = frame.drop(columns=TARGET)
    return make_pipeline(encoder, tree).fit(features, frame[TARGET]), features


def function(source: str, name: str) -> Any:
    names: dict[str, Any] = {}
    exec(source, names)  # noqa: S102
    return names[name]


def one_hot_encoder(pipeline: Pipeline) -> Callable[[dict[str, Any]], list[float]]:
    """What a user of m2cgen writes: a row of zeros, and a lookup for each text column."""
    encoder = pipeline[0].named_transformers_["text"]
    slots, width = {}, 0
    for name, categories in zip(encoder.feature_names_in_, encoder.categories_, strict=True):
        slots[name] = {category: width + at for at, category in enumerate(categories)}
        width += len(categories)
    numbers = [name for name in pipeline.feature_names_in_ if name not in slots]

    def encode(row: dict[str, Any]) -> list[float]:
        vector = [0.0] * width
        for name, places in slots.items():
            if (place := places.get(row[name])) is not None:
                vector[place] = 1.0
        return vector + [float(row[name]) for name in numbers]

    return encode


def scoring(leaves: int) -> Iterator[tuple[str, str, float, float]]:
    pipeline, frame = fitted(50_000, leaves, columns=12)
    # Few enough to stay in the cache, as the row that a service has just parsed is.
    rows = frame.head(500).to_dict("records")
    source = treegen.compile(treegen.from_sklearn(pipeline), "python", outputs="label")
    predict, names = function(source, "predict"), function(source, "FEATURES")
    # A service names each argument. Unpacking a dict would cost more than the rules do.
    arguments = ", ".join(f"{name}={name}" for name in names)
    loop = f"def run(values): return [decide({arguments}) for {', '.join(names)} in values]"
    decide_all = function(source + loop, "run")
    values = [tuple(row[name] for name in names) for row in rows]
    score = function(m2cgen.export_to_python(pipeline[-1]), "score")
    encode, classes = one_hot_encoder(pipeline), list(pipeline.classes_)
    vectors = [encode(row) for row in rows]

    def label(vector: list[float]) -> str:
        shares = score(vector)
        return classes[shares.index(max(shares))]

    def each(job: Callable[[], object]) -> float:
        return min(timeit.repeat(job, timer=time.process_time, repeat=200, number=1)) / len(rows)

    assert [predict(row) for row in rows] == list(pipeline.predict(frame.head(len(rows))))
    assert decide_all(values) == [predict(row) for row in rows]
    ours = each(lambda: [predict(row) for row in rows])
    theirs = each(lambda: [label(encode(row)) for row in rows])
    yield f"`predict`, {leaves:,} leaves", "m2cgen and an encoder", ours, theirs
    ours = each(lambda: decide_all(values))
    theirs = each(lambda: [label(vector) for vector in vectors])
    yield f"`decide`, {leaves:,} leaves", "m2cgen, vector ready", ours, theirs


def compiling() -> Iterator[tuple[str, str, float, float]]:
    pipeline, _ = fitted(100_000, 10_000)
    model = treegen.from_sklearn(pipeline)
    theirs = seconds(lambda: m2cgen.export_to_python(pipeline[-1]))
    yield "Compile 10,000 leaves", "m2cgen", seconds(lambda: treegen.compile(model)), theirs
    floor = process("-c", "import typer, jinja2", repeats=15)[0]
    least = process("-c", "import typer, jinja2; typer.run(lambda name: 0)", "x", repeats=15)[0]
    yield "A Typer command that does nothing", "importing Typer and Jinja2", least, floor
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "small.model.json")
        treegen.save(treegen.train(mixed_table(2000), max_leaves=10), path)
        for to in ("python", "sql"):
            ours = process("-m", "treegen", "compile", path, "--to", to, repeats=15)[0]
            yield f"`compile --to {to}`, 10 leaves", "importing Typer and Jinja2", ours, floor


def main() -> None:
    print_ratios(
        "Generated Python and the compiler",
        [*scoring(16), *scoring(60), *scoring(256), *compiling()],
    )


if __name__ == "__main__":
    main()
