"""The Jinja2 environment, which prints nothing that a language has not escaped."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

import jinja2

from treegen.code import Code
from treegen.errors import TreegenError, unknown

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the templates inside the package; a checkout keeps them at its top.
TEMPLATES = next(filter(Path.is_dir, (_PACKAGE / "templates", _PACKAGE.parent / "templates")))


@dataclass(frozen=True, slots=True)
class Page:
    """What a back end hands to its template."""

    # The language's escaping: `literal`, `identifier` and `comment`, and any more it needs.
    filters: Mapping[str, Callable[..., Any]]
    fields: Mapping[str, Any]
    # Looks over the finished text.
    review: Callable[[str], None] | None = None


class _Unescaped(Exception):
    pass


def _finalize(value: Any) -> Any:
    if type(value) is Code or type(value) is int:
        return value
    if isinstance(value, jinja2.Undefined):
        value._fail_with_undefined_error()
    raise _Unescaped(f"{value!r:.60} is not escaped; add | literal, | identifier or | comment")


def _join(parts: Iterable[Any], separator: str = "") -> Code:
    if separator.strip(" \n,;|&"):
        _finalize(separator)
    return Code(separator.join(map(str, map(_finalize, parts))))


class _Generator(jinja2.compiler.CodeGenerator):
    def visit_FilterBlock(self, node: jinja2.nodes.FilterBlock, frame: Any) -> None:
        """Its result would be printed without passing `_finalize`."""
        self.fail("a filter block is not escaped; use a set block", node.lineno)


def _environment(kind: type[jinja2.Environment], *folders: Path) -> jinja2.Environment:
    # A user's template reaches the one that it replaces as "builtin/NAME".
    builtin = jinja2.PrefixLoader({"builtin": jinja2.FileSystemLoader(TEMPLATES)})
    environment = kind(
        loader=jinja2.ChoiceLoader([jinja2.FileSystemLoader(folders, "utf-8-sig"), builtin]),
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
    return environment


@cache
def _builtin_environment(template: str) -> jinja2.Environment:
    """One per back end, so that a process compiles each template once."""
    environment = _environment(jinja2.Environment, TEMPLATES)
    # Compiling a template takes longer than the rest of a small run, so keep it beside the .pyc.
    folder = os.path.dirname(cache_from_source(__file__))
    if os.access(folder, os.W_OK):
        pattern = f"%s.{os.stat(__file__).st_mtime_ns}.{jinja2.__version__}.template"
        environment.bytecode_cache = jinja2.FileSystemBytecodeCache(folder, pattern)
    return environment


def render(template: str, page: Page, shared: Mapping[str, Any], folder: Path | None) -> str:
    fields = {**shared, **page.fields, "_filters": page.filters}
    if folder is None:
        environment = _builtin_environment(template)
    else:
        from jinja2.sandbox import ImmutableSandboxedEnvironment

        folder = Path(folder).resolve()
        _check_folder(folder)
        environment = _environment(ImmutableSandboxedEnvironment, folder, TEMPLATES)
    for name in page.filters:
        environment.filters.setdefault(name, _filter(name))
    try:
        return str(environment.get_template(template).render(fields))
    except TreegenError:
        raise
    except Exception as error:
        if folder is None:
            raise
        raise _template_error(error, template) from None


def _filter(name: str) -> Callable[..., Any]:
    """A filter that finds its function in the context, as each render brings its own."""

    @jinja2.pass_context
    def apply(context: jinja2.runtime.Context, *arguments: Any) -> Any:
        return context.parent["_filters"][name](*arguments)

    return apply


def _check_folder(folder: Path) -> None:
    """A misspelled name would otherwise be ignored without a word."""
    from difflib import get_close_matches

    if not folder.is_dir():
        raise TreegenError(f"--templates: there is no folder {folder}")
    builtin = sorted(path.name for path in TEMPLATES.iterdir())
    given = sorted(path.name for path in folder.iterdir())
    others = [name for name in given if name not in builtin]
    # The rest are taken for parts that the user's templates include.
    slips = [name for name in others if get_close_matches(name, builtin, cutoff=0.85)]
    if slips or others == given:
        raise unknown("built-in template", [*slips, *others, "*.jinja"][0], builtin, str(folder))


def _template_error(error: Exception, template: str) -> TreegenError:
    if isinstance(error, jinja2.TemplateSyntaxError):
        return TreegenError(f"{error.filename}, line {error.lineno}: {error.message}")
    if isinstance(error, UnicodeDecodeError):
        return TreegenError("--templates: a template is not UTF-8; save it so")
    import traceback

    frames = traceback.extract_tb(error.__traceback__)
    inside = [frame for frame in frames if not frame.filename.endswith(".py")]
    where = f"{inside[-1].filename}, line {inside[-1].lineno}" if inside else template
    missing = "no template " * isinstance(error, jinja2.TemplateNotFound)
    return TreegenError(f"{where}: {missing}{error}")
