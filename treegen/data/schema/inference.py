"""The one schema inference: from any dataset to the columns that training uses."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from treegen.data.cells import map_columns
from treegen.data.counting.counter import FOLDS
from treegen.data.dataset import Dataset, Profile, TableSchema
from treegen.data.schema import columns, counts, keys, misleading, summary
from treegen.data.schema.guess import other_sheets
from treegen.data.schema.roles import NEW, ColumnReader
from treegen.data.schema.selection import choose_columns, inherit, new_columns, tested_columns
from treegen.data.schema.target import may_be_classes, read_target, with_objective
from treegen.data.spellings import settle_spellings
from treegen.data.table import Column
from treegen.errors import TreegenError, option
from treegen.model import Feature, Model
from treegen.model.describing.wording import count_in_words
from treegen.model.limits import MAX_CLASSES, check_limit
from treegen.model.options import Options

log = logging.getLogger("treegen")


def infer_schema(
    dataset: Dataset,
    target: str | None,
    options: Options,
    old: Model | None = None,
    in_rules: Sequence[Feature] = (),
) -> TableSchema:
    """Choose, type and clean the columns. An `old` model's features are used, with their types.

    The columns `in_rules` are read too, whether or not they are features.
    """
    table = dataset.sample
    # A frame's columns may be named by numbers.
    named = None if target is None else str(target)
    if old:
        named, options = inherit(table.names, table.where, named, options, old)
    target, names = choose_columns(table.names, table.where, named, options)
    options = with_objective(options, target, old)
    measures = [name for name in (options.weight, options.count, options.time) if name is not None]
    group = [] if options.group is None else [options.group]
    used = dict.fromkeys([*names, *measures, *group, target])
    unused = [name for name in table.names if name not in used]
    unused_keys = [] if group else keys.worth_reading(table, unused)
    old_features = {feature.name: feature for feature in old.features} if old else {}
    by_value = {*group, *options.categorical}
    if may_be_classes(table, target, options):
        by_value.add(target)
    by_value.update(name for name, feature in old_features.items() if feature.categorical)
    by_value.update(name for name in unused_keys if not keys.is_named_as_a_key(name))
    tested = tested_columns(table.names, target, in_rules)
    by_value.update(name for name in unused if name in tested and tested[name].kind == "text")
    empty_rows = dataset.load(
        list(dict.fromkeys([*used, *unused_keys, *tested])), by_value, options
    )

    new = new_columns(names, options, old)
    reader = ColumnReader(dataset, options, old_features, old.classes if old else (), names, new)
    reader, labels, schema, left_out = _read_table(reader, target, is_guessed=named is None)
    for notice in reader.notices:
        log.warning(notice)
    for key in _find_keys(reader, schema, labels, unused_keys):
        left_out[key.feature.name] = "a repeated identifier" if key.repeats else "an identifier"
        if key.repeats and not schema.group:
            schema = replace(schema, group=key.feature)
    left_out = dict.fromkeys(new, NEW) | left_out
    left_out = {name: left_out[name] for name in names if name in left_out}
    features = tuple(each for each in schema.features if each.feature.name not in left_out)
    if len(features) == 1 and _is_free_text(reader, schema, features[0]):
        left_out[features[0].feature.name], features = "free text", ()
    if left_out:
        notice = summary.left_out_notice(left_out, reader, schema.profiles)
        if not features:
            raise TreegenError(
                f"{table.where} has no usable feature: {notice}{other_sheets(table)}"
            )
        log.warning(notice)
    if schema.group and not group:
        log.warning(summary.groups_notice(schema.group.name, are_held_out=not schema.time))
        if schema.time:
            # The latest rows are what the user asked to hold out, whoever they are about.
            schema = replace(schema, group=None)

    # An index comes of how a table was saved, which must not change its model.
    left_out = {
        name: why for name, why in left_out.items() if not misleading.is_named_as_an_index(name)
    }
    schema = replace(schema, features=features, left_out=left_out)
    schema = _cleaned(dataset, schema, options, old_features)
    schema = _with_others(reader, schema, labels, tested)
    if log.isEnabledFor(logging.INFO):
        is_last_column = named is None and target == table.names[-1]
        unwanted = {name: "ignored" if name in options.ignore else "not listed" for name in unused}
        log.info(summary.summary(schema, table.where, is_last_column, unwanted, empty_rows))
    return schema


class _Read(NamedTuple):
    reader: ColumnReader
    # With a value for every cell of its profile.
    labels: Column
    # The columns on the labelled rows, and the reason for each that is left out.
    schema: TableSchema
    left_out: dict[str, str]


def _read_table(reader: ColumnReader, target: str, is_guessed: bool) -> _Read:
    """With the counts that the options name, or with weights that prove to be counts."""
    dataset, options = reader.dataset, reader.options
    if options.count is not None:
        column, stored_rows = _read_counts(reader, options.count)
        counts.check_counts(dataset, column)
        return _read_counted(replace(reader, stored_rows=stored_rows), target, is_guessed, column)
    read = _read_columns(reader, target, is_guessed, {})
    if options.weight is None or not counts.is_group_by(dataset, read.schema):
        return read
    column, _ = _read_counts(reader, options.weight)
    if dataset.first_wrong_count(column):
        return read
    reader = replace(
        read.reader,
        options=replace(options, weight=None, count=options.weight),
        notices=[summary.counts_notice(options.weight)],
    )
    return _read_counted(reader, target, is_guessed, column, read.left_out)


def _read_counts(reader: ColumnReader, name: str) -> tuple[Column, int]:
    """The column, and the rows that hold it."""
    profile = reader.dataset.profile_all_rows(name)
    if not profile.n_rows:
        raise TreegenError(f"{reader.dataset.sample.where} has no rows")
    return reader.numbers(name, profile), profile.n_rows


def _read_counted(
    reader: ColumnReader,
    target: str,
    is_guessed: bool,
    column: Column,
    left_out: Mapping[str, str] | None = None,
) -> _Read:
    reader.dataset.repeat_rows(column)
    read = _read_columns(reader, target, is_guessed, left_out or {})
    return read._replace(schema=replace(read.schema, counts=column.feature))


def _read_columns(
    reader: ColumnReader, target: str, is_guessed: bool, left_out: Mapping[str, str]
) -> _Read:
    """All but those that are `left_out` already."""
    dataset, options = reader.dataset, reader.options
    label_profile = dataset.profile_all_rows(target)
    if not (rows := label_profile.n_rows):
        raise TreegenError(f"{dataset.sample.where} has no rows")
    reader = replace(reader, rows=rows, stored_rows=reader.stored_rows or rows)
    labels = read_target(reader, target, label_profile, is_guessed)
    measures = [name for name in (options.weight, options.time) if name is not None]
    unreadable = {name: why for name in reader.candidates if (why := reader.why_unreadable(name))}
    left_out = {**left_out, **unreadable}
    readable = [name for name in reader.candidates if name not in left_out]
    profiles = dataset.profile([*readable, *measures], labels)
    read = map_columns(
        lambda name: reader.feature(name, profiles[name]), readable, len(label_profile.cells)
    )
    left_out |= {
        name: why for name, why in zip(readable, read, strict=True) if isinstance(why, str)
    }
    profiles[target] = _count_labelled(reader, label_profile, labels)

    def on_labelled_rows(column: Column) -> Column:
        return columns.on_labelled_rows(column, profiles[column.feature.name])

    weights = group = time = None
    if options.weight is not None:
        weights = on_labelled_rows(reader.numbers(options.weight, profiles[options.weight]))
    if options.group is not None:
        group = reader.group(options.group)
        _check_groups(dataset, group)
    if options.time is not None:
        time = on_labelled_rows(reader.times(options.time, profiles[options.time]))
    features = tuple(on_labelled_rows(column) for column in read if isinstance(column, Column))
    rows = label_profile.count_present(labels)
    schema = TableSchema(on_labelled_rows(labels), features, weights, profiles, rows, group, time)
    return _Read(reader, labels, schema, left_out)


def _with_others(
    reader: ColumnReader, schema: TableSchema, labels: Column, tested: Mapping[str, Feature]
) -> TableSchema:
    """`labels` has a value for every cell of its profile."""
    features = {column.feature.name for column in schema.features}
    if not (names := [name for name in tested if name not in features]):
        return schema
    unread = [name for name in names if name not in schema.profiles]
    profiles = {**schema.profiles, **reader.dataset.profile(unread, labels)}
    others = []
    for name in names:
        profile = profiles[name]
        column = columns.on_labelled_rows(reader.in_rules(name, profile, tested[name]), profile)
        ignore_case = reader.options.ignore_case
        others.append(settle_spellings(column, profile.labelled_rows, ignore_case, tested[name]))
    return replace(schema, others=tuple(others), profiles=profiles)


def _count_labelled(reader: ColumnReader, profile: Profile, labels: Column) -> Profile:
    """The target's profile with its labelled rows counted, and a notice of any others."""
    has_label = ~labels.is_missing
    n_skipped = profile.n_rows - profile.count_present(labels)
    if has_label.all() and not n_skipped:
        return profile
    labelled = has_label if profile.rows is None else profile.rows * has_label
    notice = f"skipped {count_in_words(n_skipped, 'row')} with no label in {labels.feature.name!r}"
    if profile.lines is not None:
        skipped = ~has_label if profile.rows is None else profile.rows > labelled
        notice += f"; the first is {reader.dataset.sample.place(profile.lines[skipped.argmax()])}"
    words = [word for word in labels.feature.missing if word not in reader.options.missing]
    if words and labels.feature.kind == "text":
        notice += f"; {option('categorical', labels.feature.name)} makes a class of {words[0]!r}"
    if n_skipped:
        reader.notices.append(notice)
    return replace(profile, labelled=labelled)


def _check_groups(dataset: Dataset, group: Feature) -> None:
    [(_, n_groups)] = dataset.count_values([group])
    if n_groups < FOLDS:
        raise TreegenError(
            f"{dataset.sample.where}: {group.name!r} has {count_in_words(n_groups, 'value')}, and "
            f"holding out whole groups takes {FOLDS} or more; choose another with {option('group')}"
        )


def _find_keys(
    reader: ColumnReader, schema: TableSchema, labels: Column, unused: Sequence[str]
) -> list[keys.Key]:
    """Among the features, and the `unused` columns, whose groups leak through the others."""
    named = [name for name in unused if keys.is_named_as_a_key(name)]
    profiles = reader.dataset.profile([name for name in unused if name not in named], labels)
    read = [
        columns.on_labelled_rows(reader.as_text(name, profile), profile)
        for name, profile in profiles.items()
    ]
    for column in schema.features:
        # A table of one feature may be a list to look its values up in, however rare they are.
        is_alone = len(reader.candidates) == 1 and not keys.names_individuals(column.feature)
        if not (is_alone or reader.is_asked_for(column.feature.name)):
            read.append(column)
    schema = replace(schema, profiles={**schema.profiles, **profiles})
    return keys.find_keys(reader.dataset, schema, read, [reader.group(name) for name in named])


def _is_free_text(reader: ColumnReader, schema: TableSchema, column: Column) -> bool:
    if reader.is_asked_for(column.feature.name):
        return False
    return misleading.is_free_text(column.feature, schema.rows - schema.rows_missing(column))


def _cleaned(
    dataset: Dataset, schema: TableSchema, options: Options, old: Mapping[str, Feature]
) -> TableSchema:
    """With spellings merged and missing values counted."""
    unlisted = [column.feature for column in schema.features if not schema.is_listed(column)]
    for feature in unlisted:
        if feature.categorical:
            most = len(schema.profiles[feature.name].cells) - 1
            raise TreegenError(
                f"{dataset.sample.where}: {feature.name!r} has over {most:,} categories; "
                f"group them in a {option('query')}, or pass {option('ignore')}"
            )
    present = dict(zip(unlisted, dataset.count_present(unlisted), strict=True))

    def cleaned(column: Column) -> Column:
        feature, profile = column.feature, schema.profiles[column.feature.name]
        rows = profile.labelled_rows
        if profile.unlisted:
            n_missing = schema.rows - present[feature]
        else:
            n_missing = schema.rows_missing(column)
        column = settle_spellings(column, rows, options.ignore_case, old.get(feature.name))
        return replace(column, feature=replace(column.feature, n_missing=n_missing))

    labels = schema.labels if schema.is_mean else cleaned(schema.labels)
    check_limit(
        f"classes in {labels.feature.name!r}",
        len(labels.feature.categories),
        MAX_CLASSES,
        f"is it the right {option('target')}?",
    )
    return replace(schema, labels=labels, features=tuple(map(cleaned, schema.features)))
