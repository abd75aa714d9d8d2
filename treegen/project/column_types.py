"""Which of a model's columns hold only whole numbers, by the `column_types` in treegen.toml."""

import logging
from itertools import product
from pathlib import Path

from treegen.emit import Settings
from treegen.emit.backends.sql_inputs import declared_types
from treegen.errors import TreegenError
from treegen.project.config import FILE_NAME, ListedModel, open_project
from treegen.system.paths import real_path, same_place, split_column

log = logging.getLogger("treegen")


def whole_numbers(entry: ListedModel) -> set[str]:
    """Outputs may read different tables, so a column must be an integer in every one."""
    queries = [output.settings for output in entry.outputs if output.to in ("sql", "dbt")]
    declared = map(declared_types, queries or [Settings(column_types=entry.column_types)])
    integers = [{name for name in types if types[name] == "integer"} for types in declared]
    return set.intersection(*integers)


def listed_whole_numbers(*models: Path) -> set[str]:
    """By the first treegen.toml that lists one: beside it, above it or in the current folder."""
    places = list(map(real_path, models))
    above = [folder for place in places for folder in place.parents]
    for folder in dict.fromkeys([*above, real_path(Path.cwd())]):
        if not (folder / FILE_NAME).is_file():
            continue
        try:
            entries = open_project(folder).models
            for model, entry in product(models, entries):
                if _is_same_model(model, entry.path):
                    return whole_numbers(entry)
        except TreegenError as error:
            # A proof over all numbers also holds for integers, so it is safe to continue.
            log.warning(f"took no column_types from {folder / FILE_NAME}: {error}")
    return set()


def _is_same_model(first: Path, second: Path) -> bool:
    """A path without a column means the file's only CASE."""
    columns = {column.lower() for _, column in map(split_column, (first, second)) if column}
    return len(columns) < 2 and same_place(first, second)
