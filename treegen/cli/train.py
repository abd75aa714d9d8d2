"""`treegen train`, and the options that `build` shares with it."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from treegen.cli.console import ForceModel, OutputPath, deliver, notice, option_groups
from treegen.cli.data import DatabaseOptions, DataOrUrl, ReadingOptions, input_file
from treegen.cli.report import print_gains, print_report, progress_bar
from treegen.system.files import check_writable

if TYPE_CHECKING:
    from treegen.data import Dataset
    from treegen.model import Model


def _panel(title: str | None, usual: str | None = None) -> Callable[..., Any]:
    """What declares an option under this title of the help, with the `usual` metavar."""

    def declare(text: str, *names: str, metavar: str | None = usual) -> Any:
        return typer.Option(
            *names, metavar=metavar, help=text, show_default=False, rich_help_panel=title
        )

    return declare


_common = _panel(None)
_rare = _panel("Ranking a rare event, or predicting a number")
_own_rules = _panel("Your own rules", "COL")
_column = _panel("Columns", "COL")
_tree = _panel("Growing the tree")


@dataclass(frozen=True)
class TrainOptions:
    """None means "not given", so that --from can fall back on the old model's choice.

    The help lists them in this order, so those that most people need come first.
    """

    target: Annotated[
        str | None, _common("The column to predict. By default the last.", metavar="COL")
    ] = None
    ignore: Annotated[
        list[str] | None, _common("Leave this column out. Repeatable.", metavar="COL")
    ] = None
    max_leaves: Annotated[
        int | None,
        _common("At most this many leaves. By default, held-out rows decide.", metavar="N"),
    ] = None
    old: Annotated[
        Path | None, _common("Retrain this model, changing it little.", "--from", metavar="MODEL")
    ] = None

    objective: Annotated[
        Literal["label", "probability", "mean"] | None,
        _rare("By default probability for a rare class, and mean for a continuous target."),
    ] = None
    positive: Annotated[
        str | None, _rare("The class of interest. By default the rarer of two.", metavar="LABEL")
    ] = None
    cutoff: Annotated[
        str | None, _rare("Answer that class from this probability up.", metavar="P")
    ] = None
    flag: Annotated[
        str | None, _rare("Answer it for about this share of rows: 10% or 0.1.", metavar="SHARE")
    ] = None
    no_cutoff: Annotated[bool, _rare("Drop the two above from the old model.", "--no-cutoff")] = (
        False
    )

    overrides: Annotated[
        Path | None,
        _own_rules("A SQL CASE or a decision table that comes before the tree.", metavar="FILE"),
    ] = None
    unseen: Annotated[
        str | None,
        _own_rules("The answer for a category that training never saw.", metavar="LABEL"),
    ] = None
    no_overrides: Annotated[
        bool, _own_rules("Drop the two above from the old model.", "--no-overrides", metavar=None)
    ] = False
    split_first: Annotated[str | None, _own_rules("The root tests this column.")] = None
    increasing: Annotated[
        list[str] | None,
        _own_rules("The prediction never falls as this rises. Repeatable."),
    ] = None
    decreasing: Annotated[
        list[str] | None,
        _own_rules("The prediction never rises as this rises. Repeatable."),
    ] = None
    no_constraints: Annotated[
        bool,
        _own_rules("Drop the three above from the old model.", "--no-constraints", metavar=None),
    ] = False

    only: Annotated[list[str] | None, _column("Use just these features. Repeatable.")] = None
    group: Annotated[str | None, _column("Hold out rows that share this value together.")] = None
    time: Annotated[str | None, _column("Hold out the latest rows, by this column.")] = None
    categorical: Annotated[list[str] | None, _column("Split this by value. Repeatable.")] = None
    numeric: Annotated[list[str] | None, _column("Split this by threshold. Repeatable.")] = None
    weight: Annotated[str | None, _column("A column of row weights.")] = None
    count: Annotated[str | None, _column("Each row stands for this many rows.")] = None
    missing: Annotated[
        list[str] | None, _column("A cell that means missing. Repeatable.", metavar="TOKEN")
    ] = None
    ignore_case: Annotated[
        bool | None, _column("Merge spellings that differ in case.", "--ignore-case", metavar=None)
    ] = None

    shape: Annotated[
        Literal["tree", "list"] | None, _tree("A tree, the default, or a list of ordered rules.")
    ] = None
    algorithm: Annotated[
        Literal["auto", "id3"] | None,
        _tree("auto, the default, groups categories and prunes; id3 is the textbook."),
    ] = None
    criterion: Annotated[Literal["gain", "gain-ratio"] | None, _tree("By default gain.")] = None
    max_depth: Annotated[int | None, _tree("At most this many levels.", metavar="N")] = None
    min_leaf: Annotated[int | None, _tree("At least this many rows a leaf.", metavar="N")] = None
    prune: Annotated[bool | None, _tree("Keep only what helps on held-out rows (default).")] = None
    all_rows: Annotated[
        bool | None, _tree("Choose splits from every row, not a sample.", "--all-rows/--sample")
    ] = None
    class_weight: Annotated[
        str | None, _tree("balanced, or weights as in yes=5,no=1.", metavar="WEIGHTS")
    ] = None
    explain: Annotated[bool, _tree("Show each feature's gain at each split.", "--explain")] = False

    def fit(self, dataset: "Dataset") -> "Model":
        """Train, and tell the user how it went."""
        from treegen import training
        from treegen.formats import load_runnable
        from treegen.model.resolving import OPTION_NAMES, resolve

        given = {name: value for name, value in self.given().items() if name in OPTION_NAMES}
        options, old = resolve(given, load_runnable(self.old) if self.old else None)
        written = load_runnable(self.overrides) if self.overrides else None
        with progress_bar() as progress:
            result = training.train(
                dataset,
                self.target,
                options,
                old=old,
                overrides=written,
                progress=progress,
                explain=self.explain,
            )
        if self.explain:
            print_gains(result)
        print_report(result)
        return result.model

    def given(self) -> dict[str, Any]:
        """The options that the command line names."""
        given = {
            field.name: value
            for field in fields(self)
            if (value := getattr(self, field.name)) not in (field.default, [])
        }
        if self.class_weight not in (None, "balanced"):
            given["class_weight"] = [pair.rsplit("=", 1) for pair in self.class_weight.split(",")]
        return given


@option_groups
def train(
    data: DataOrUrl,
    training: TrainOptions,
    reading: ReadingOptions,
    database: DatabaseOptions,
    output: OutputPath = None,
    force: ForceModel = False,
) -> None:
    """Learn a tree from a table, and write the model file."""
    from treegen.formats.model_file import to_text

    if output:
        inputs = [path for path in (input_file(data), training.overrides) if path]
        check_writable(output, inputs=inputs, force=force, model=True)
    with database.open(data, reading) as dataset:
        model = training.fit(dataset)
    if output:
        from treegen.project.policy import check_keeps_policy

        check_keeps_policy(output, model, training.given(), force=force)
    if output or not training.explain:
        deliver(to_text(model), output, force=True)
    if output:
        notice(f"\nWrote {output}")
