"""Two versions of a SQL file: each CASE against its namesake, and the report on them all."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from treegen.errors import TreegenError, located
from treegen.formats.sql.case import read_case
from treegen.formats.sql.file import SqlFile, WrittenCase
from treegen.model import Label
from treegen.model.describing.wording import Quote, count_in_words, value_in_words
from treegen.model.solving.unknowns import assumption
from treegen.review import diff_json, diff_report
from treegen.review.diff import Diff, diff
from treegen.review.summary import REST_CHANGED, verdict


class Unread(NamedTuple):
    name: str
    problem: str
    is_same_sql: bool


@dataclass(frozen=True)
class FileDiff:
    compared: dict[str, Diff]
    added: list[str]
    dropped: list[str]
    unread: list[Unread]
    rest_changed: bool

    @property
    def changed(self) -> dict[str, Diff]:
        return {name: each for name, each in self.compared.items() if not each.equivalent}

    @property
    def equivalent(self) -> bool:
        """Of the CASEs alone."""
        edited = any(not each.is_same_sql for each in self.unread)
        return not (self.changed or self.added or self.dropped or edited)


def diff_files(
    old: SqlFile, new: SqlFile, default: Label | None, whole: Callable[[str], Collection[str]]
) -> FileDiff:
    """`whole` gives the columns that hold only whole numbers, for the CASE of a name."""
    pairs = _pairs(old, new)
    compared, unread = {}, []
    for was, now in pairs:
        try:
            with located("the new file"):
                new_model = read_case(new, now, default)
            with located("the old file"):
                old_model = read_case(old, was, default)
        except TreegenError as error:
            unread.append(Unread(now.title, str(error), was.key == now.key))
        else:
            compared[now.title] = diff(old_model, new_model, whole=whole(now.title))
    before, after = {was for was, _ in pairs}, {now for _, now in pairs}
    dropped = [case for case in old.cases if case not in before]
    added = [case for case in new.cases if case not in after]
    return FileDiff(
        compared,
        [case.title for case in added],
        [case.title for case in dropped],
        unread,
        rest_changed=old.rest(before, dropped) != new.rest(after, added),
    )


def _pairs(old: SqlFile, new: SqlFile) -> list[tuple[WrittenCase, WrittenCase]]:
    """Namesakes pair in their order. If one has come or gone, those that are unedited go first."""
    pairs: list[tuple[WrittenCase, WrittenCase]] = []
    for name, after in new.by_name.items():
        before = old.by_name.get(name, [])
        if len(before) != len(after):
            same = dict(zip(_shared(before, after), _shared(after, before), strict=True))
            pairs += same.items()
            before = [case for case in before if case not in same]
            after = [case for case in after if case not in same.values()]
        pairs += zip(before, after, strict=False)
    return sorted(pairs, key=lambda pair: pair[1].start)


def _shared(cases: Sequence[WrittenCase], others: Sequence[WrittenCase]) -> list[WrittenCase]:
    """The first of each SQL that both have, sorted by that."""
    firsts = {case.key: case for case in reversed(cases)}
    return [firsts[key] for key in sorted(firsts.keys() & {case.key for case in others})]


def as_text(files: FileDiff, limit: int = 20) -> str:
    lines = [diff_report.TITLE + _verdict(files), *_summary(files, str)]
    for name, each in files.changed.items():
        lines += ["", f"CASE {value_in_words(name)}: {verdict(each)}"]
        lines += diff_report.text_lines(each, limit)
    return "\n".join([*lines, ""])


def as_markdown(files: FileDiff, limit: int = 20) -> str:
    room = diff_report.MOST_BYTES // (len(files.changed) + 1)
    lines = [diff_report.MARK, f"### {diff_report.TITLE}{_verdict(files)}", ""]
    lines += diff_report.fitting(
        (f"- {line}" for line in _summary(files, diff_report.in_code)), room
    )
    for name, each in files.changed.items():
        heading = f"#### {diff_report.in_code(value_in_words(name))}: {verdict(each)}"
        lines += ["", *diff_report.markdown_lines(each, heading, limit, room)]
    return "\n".join([*lines, ""])


def as_json(files: FileDiff, limit: int = 1000) -> str:
    cases = {name: diff_json.as_json(each, limit) for name, each in files.compared.items()}
    document = {
        "format": "treegen-file-diff",
        "version": 1,
        "equivalent": files.equivalent,
        "added": files.added,
        "dropped": files.dropped,
        "unread": [each._asdict() for each in files.unread],
        "rest_changed": files.rest_changed,
        "cases": {name: json.loads(text) for name, text in cases.items()},
    }
    return json.dumps(document, indent=2) + "\n"


def _verdict(files: FileDiff) -> str:
    counts = {
        "changed": len(files.changed),
        "added": len(files.added),
        "dropped": len(files.dropped),
        "could not be read": len(files.unread),
        "equivalent": len(files.compared) - len(files.changed),
    }
    words = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    models = [model for each in files.compared.values() for model in each.given]
    assumed = assumption(name for model in models for name in model.unknowns)
    return f"of {count_in_words(sum(counts.values()), 'CASE')}, {words}{assumed}"


def _summary(files: FileDiff, quote: Quote) -> Iterator[str]:
    equivalent = [name for name, each in files.compared.items() if each.equivalent]
    lists = {"Changed": files.changed, "Added": files.added, "Dropped": files.dropped}
    for heading, names in (lists | {"Equivalent": equivalent}).items():
        if names:
            yield f"{heading}: {', '.join(quote(value_in_words(name)) for name in names)}"
    for each in files.unread:
        sql = "its SQL is the same" if each.is_same_sql else "its SQL changed"
        yield f"Not read: {quote(value_in_words(each.name))}, and {sql}. In {quote(each.problem)}"
    if files.rest_changed:
        yield REST_CHANGED
