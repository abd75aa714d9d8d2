"""What the SQL back end refuses, and what it warns of."""

import logging
from collections.abc import Iterable, Sequence

from treegen.emit.settings import Settings
from treegen.errors import TreegenError, Unsupported, option
from treegen.model import Model
from treegen.model.outputs import name_clash
from treegen.sql.dialects import Dialect

_log = logging.getLogger("treegen")


def check_query(model: Model, settings: Settings, dialect: Dialect, added: Sequence[str]) -> None:
    """`added` names the columns that the query adds."""
    if settings.expression and (len(added) > 1 or settings.view or settings.keep):
        raise TreegenError(
            f"{option('expression', True)} gives one value: pick one output, "
            f"and no {option('view')} or {option('keep')}"
        )
    kinds = {"number" if type(label) in (int, float) else type(label) for label in model.classes}
    if "label" in settings.outputs and len(kinds) > 1:
        raise Unsupported("a SQL column has one type, and the labels have several; make them text")
    fold = str.lower if dialect.ignores_case or settings.fold_case else str
    spellings: dict[str, list[str]] = {}
    for feature in model.features:
        spellings.setdefault(fold(feature.name), []).append(feature.name)
    for name in model.tested:
        if len(twins := spellings[fold(name)]) > 1:
            pair = f"{twins[0]!r} from {twins[1]!r}"
            raise Unsupported(f"{dialect.title} cannot tell the column {pair}; rename one")
    if not settings.output_name:
        raise TreegenError(f"{option('output_name')} is empty; give the column a name")
    carried = (
        {*spellings, fold(model.target)} if settings.keep is None else map(fold, settings.keep)
    )
    if not settings.expression and (clash := set(map(fold, added)).intersection(carried)):
        raise name_clash(min(clash))


def warn_if_not_upper(dialect: Dialect, names: Iterable[str]) -> None:
    if lower_case := [name for name in names if name != name.upper()]:
        _log.warning(
            f"{dialect.title} finds {lower_case[0]!r} only in a table made with quoted names. "
            f"For any other, pass {option('fold_case', 'upper')}."
        )


def warn_if_long(dialect: Dialect, settings: Settings, is_view: bool, text: str) -> None:
    advice = f"Train with {option('max_leaves')}"
    if settings.counts:
        advice += f", or pass {option('counts', False)}"
    if dialect.max_bytes and (size := len(text.encode())) > dialect.max_bytes:
        unless = f" unless {dialect.size_setting} is raised" if dialect.size_setting else ""
        _log.warning(
            f"The query has {size:,} bytes, and {dialect.title} takes "
            f"{dialect.max_bytes:,}{unless}. {advice}."
        )
    elif is_view and dialect.max_view_characters and len(text) > dialect.max_view_characters:
        _log.warning(
            f"The query has {len(text):,} characters, and a view on {dialect.title} takes "
            f"{dialect.max_view_characters:,}. {advice}."
        )
