"""A feature as JSON, both ways: in the model file, JSON rules and a decision table."""

from collections.abc import Container
from dataclasses import fields
from typing import Any, get_args

from treegen.formats.json_entries import Unknown, as_list, check_keys, read_flag, read_values
from treegen.model import Feature, Kind, Model
from treegen.model.options import Options
from treegen.model.values import checked_text

_FEATURE_KEYS = {"type", *(field.name for field in fields(Feature))}
_CLEANING = ("trim", "missing", "thousands", "decimal", "booleans", "any_type", "verbatim")


def unless_default(record: Model | Options | Feature, names: Container[str]) -> dict[str, Any]:
    return {
        field.name: getattr(record, field.name)
        for field in fields(record)
        if field.name in names and getattr(record, field.name) != field.default
    }


def feature_entry(feature: Feature) -> dict[str, Any]:
    """How the column is read. JSON rules hold the same entry."""
    entry: dict[str, Any] = {"name": feature.name, "type": feature.kind}
    if feature.kind == "number" and feature.categorical:
        entry["categorical"] = True
    entry |= unless_default(feature, ("categories", *_CLEANING))
    if feature.spellings:
        entry["spellings"] = feature.category_of
    return entry


def check_choice(entry: dict[str, Any], key: str, known: Container[str]) -> None:
    if isinstance(choice := entry.get(key), str) and choice not in known:
        raise Unknown(f"the {key} {choice!r:.40}")


def read_feature(entry: dict[str, Any]) -> Feature:
    check_keys(entry, _FEATURE_KEYS)
    check_choice(entry, "type", get_args(Kind))
    spellings = entry.get("spellings", {}).items()
    is_categorical = read_flag(entry, "categorical")
    return Feature(
        checked_text(entry["name"]),
        entry["type"],
        categorical=entry["type"] != "number" or is_categorical,
        categories=read_values(entry.get("categories", [])),
        trim=checked_text(entry.get("trim", "")),
        missing=tuple(map(checked_text, as_list(entry.get("missing", [])))),
        thousands=checked_text(entry.get("thousands", "")),
        decimal=checked_text(entry.get("decimal", ".")),
        booleans=read_flag(entry, "booleans"),
        any_type=read_flag(entry, "any_type"),
        verbatim=read_flag(entry, "verbatim"),
        spellings=tuple(sorted((checked_text(key), checked_text(to)) for key, to in spellings)),
        any_case=read_flag(entry, "any_case"),
        n_missing=entry.get("n_missing"),
        n_rare=entry.get("n_rare"),
    )
