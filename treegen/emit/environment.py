"""The Jinja2 environment, which prints nothing that a language has not escaped."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import CodeType
from typing import Any

import jinja2
from jinja2.bccache import Bucket

from treegen.code import Code

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the templates inside the package; a checkout keeps them at its top.
TEMPLATES = next(filter(Path.is_dir, (_PACKAGE / "templates", _PACKAGE.parent / "templates")))


@dataclass(frozen=True, slots=True)
class TemplateInput:
    """What a back end hands to its template."""

    # The language's escaping: `literal`, `identifier` and `comment`, and any more it needs.
    filters: Mapping[str, Callable[..., Any]]
    fields: Mapping[str, Any]
    # Looks over the finished text.
    review: Callable[[str], None] | None = None


class _Unescaped(Exception):
    pass


# Asking for the context keeps Jinja2 from filtering a constant as it compiles a template, which
# would fix one dialect's escaping in code that the next rendering reuses.
@jinja2.pass_eval_context
def _finalize(_: object, value: Any) -> Any:
    if type(value) is Code or type(value) is int:
        return value
    if isinstance(value, jinja2.Undefined):
        value._fail_with_undefined_error()
    raise _Unescaped(f"{value!r:.60} is not escaped; add | literal, | identifier or | comment")


def _join(parts: Iterable[Any], separator: str = "") -> Code:
    if separator.strip(" \n,;|&"):
        _finalize(None, separator)
    return Code(separator.join(str(_finalize(None, part)) for part in parts))


class _Generator(jinja2.compiler.CodeGenerator):
    def visit_FilterBlock(self, node: jinja2.nodes.FilterBlock, frame: Any) -> None:
        """Its result would be printed without passing `_finalize`."""
        self.fail("a filter block is not escaped; use a set block", node.lineno)


class _CompiledTemplates(jinja2.BytecodeCache):
    """So that a process compiles each built-in template once."""

    def __init__(self) -> None:
        self._code: dict[tuple[str, str], CodeType | None] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.code = self._code.get((bucket.key, bucket.checksum))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._code[bucket.key, bucket.checksum] = bucket.code


_COMPILED = _CompiledTemplates()


def make_environment(
    kind: type[jinja2.Environment], prepared: TemplateInput, *first: jinja2.BaseLoader
) -> jinja2.Environment:
    builtin = jinja2.FileSystemLoader(TEMPLATES)
    # A user's template reaches the one that it replaces as "builtin/NAME".
    prefixed = jinja2.PrefixLoader({"builtin": builtin})
    environment = kind(
        loader=jinja2.ChoiceLoader([*first, builtin, prefixed]),
        undefined=jinja2.StrictUndefined,
        finalize=_finalize,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        optimized=False,
    )
    environment.code_generator_class = _Generator
    # A macro's result is made of parts that have each been through `_finalize`.
    environment.concat = lambda parts: Code("".join(parts))  # type: ignore[method-assign]
    environment.filters["join"] = _join
    environment.filters["spaces"] = lambda count: Code(" " * count)
    environment.filters.update(prepared.filters)
    return environment


def builtin_environment(prepared: TemplateInput) -> jinja2.Environment:
    environment = make_environment(jinja2.Environment, prepared)
    environment.bytecode_cache = _COMPILED
    return environment


def render(template: str, prepared: TemplateInput) -> str:
    return str(builtin_environment(prepared).get_template(template).render(prepared.fields))
