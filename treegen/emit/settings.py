"""The choices that shape an output. Each back end reads the ones that concern it."""

from dataclasses import dataclass, replace
from pathlib import Path

from treegen.errors import TreegenError, option, unknown
from treegen.model import Model
from treegen.model.outputs import DEFAULT_NAME, default_outputs, parse_outputs

CASES = ("lower", "upper")


@dataclass(frozen=True, slots=True)
class Settings:
    # The model's name: the default table, and the prefix of C symbols.
    name: str = "data"
    # Empty for those that suit the model: see `for_model`.
    outputs: tuple[str, ...] = ()
    # Whether to print each leaf's training rows.
    counts: bool = True
    # A folder whose templates replace the built-in ones of the same name.
    templates: Path | None = None

    # SQL and dbt.
    dialect: str = "sqlite"
    table: str | None = None
    output_name: str = DEFAULT_NAME
    # The columns to carry over; None for all.
    keep: tuple[str, ...] | None = None
    view: str | None = None
    # Give the bare CASE.
    expression: bool = False
    # Write every name in this case, for a warehouse that has folded them.
    fold_case: str | None = None
    # Entries such as "age: integer". The query has no guard against other types for these columns.
    column_types: tuple[str, ...] = ()
    # Whether a dbt model comes with its schema file. Without it, that file is the user's.
    schema_file: bool = True

    # The package that Java or Go code declares, or that a pytest file imports its module from.
    package: str | None = None
    # Java's class; by default it is made from `name`. In a file, it is the file's name.
    class_name: str | None = None

    # Pictures fold below this depth; None picks one that stays legible.
    depth: int | None = None

    def __post_init__(self) -> None:
        outputs = () if self.outputs in (None, ()) else parse_outputs(self.outputs)
        object.__setattr__(self, "outputs", outputs)
        if isinstance(self.keep, str):
            object.__setattr__(self, "keep", (self.keep,))
        if self.fold_case not in (None, *CASES):
            raise unknown("case", str(self.fold_case), CASES)
        if self.depth is not None and self.depth < 1:
            raise TreegenError(f"{option('depth')} must be 1 or more, not {self.depth}")

    @property
    def explains(self) -> bool:
        """Whether code tells which rule answered."""
        return "rule" in self.outputs or "reason" in self.outputs

    def for_model(self, model: Model) -> "Settings":
        """With the model's default outputs, unless some were asked for, and no false counts."""
        counts = self.counts and not model.outdated_counts
        return replace(self, outputs=self.outputs or default_outputs(model), counts=counts)

    def fold(self, name: str) -> str:
        return {"lower": name.lower(), "upper": name.upper(), None: name}[self.fold_case]
