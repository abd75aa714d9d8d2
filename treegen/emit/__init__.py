"""The compiler: model -> flat steps -> template. It imports neither numpy nor a driver."""

from dataclasses import asdict, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType

from treegen.code import Code
from treegen.emit.backends import BACKENDS, Backend, backend_named
from treegen.emit.environment import TemplateInput, render
from treegen.emit.fingerprint import fingerprint, header
from treegen.emit.lowering.forms import Forms
from treegen.emit.settings import Settings
from treegen.errors import TreegenError, Unsupported
from treegen.model import Model
from treegen.system.garbage_collection import collector_paused

__all__ = [
    "BACKENDS",
    "Forms",
    "Settings",
    "check_file_name",
    "compile_files",
    "compile_forms",
    "compile_model",
    "default_fingerprint",
]


@collector_paused()
def compile_model(model: Model, to: str, settings: Settings) -> str:
    return compile_forms(Forms(model), to, settings)


@collector_paused()
def compile_forms(forms: Forms, to: str, settings: Settings) -> str:
    """As `compile_model`, for several outputs of one model."""
    template, prepared = backend_named(to).template, _template_input(forms, to, settings)
    if settings.templates is None:
        text = render(template, prepared)
    else:
        from treegen.emit import user_templates

        again = partial(_template_input, Forms(forms.model), to, settings)
        text = user_templates.render(template, prepared, Path(settings.templates), again)
    if prepared.review:
        prepared.review(text)
    return text


def _template_input(forms: Forms, to: str, settings: Settings) -> TemplateInput:
    """The back end's own, with the fields that every template gets."""
    model = forms.model
    backend, settings = backend_named(to), settings.for_model(model)
    for name, feature in model.tested.items():
        if feature.kind not in backend.kinds:
            raise Unsupported(f"the {to} back end cannot test the {feature.kind} column {name!r}")
    prepared: TemplateInput = _module(to).prepare(forms, settings)
    mark = _fingerprint(forms, backend, settings)
    shared = {
        "model": model,
        "settings": asdict(settings)
        | {"templates": settings.templates and str(settings.templates)},
        "explains": settings.explains,
        "noun": Code("number" if model.predicts_mean else "label"),
        "fingerprint": mark,
        "header": header(model, mark),
    }
    return replace(prepared, fields={**shared, **prepared.fields})


def default_fingerprint(model: Model) -> Code:
    """That of the model's code and SQL, unless other outputs are asked for."""
    return _fingerprint(Forms(model), BACKENDS["python"], Settings().for_model(model))


def _fingerprint(forms: Forms, backend: Backend, settings: Settings) -> Code:
    return fingerprint(
        forms,
        by_rule=backend.lists_rules or settings.outputs != ("label",),
        probabilities="probability" in settings.outputs,
        reasons=settings.explains if backend.explains else "reason" in settings.outputs,
    )


def compile_files(model: Model, to: str, path: Path, settings: Settings) -> dict[Path, str | bytes]:
    """The text for `path`, and for any file that belongs beside it."""
    check_file_name(to, path)
    backend = backend_named(to)
    if backend.named_after_file:
        settings = replace(settings, class_name=path.stem)
    if to == "dbt":
        # dbt names a model after its file.
        settings = replace(settings, view=path.stem)
    text = compile_model(model, to, settings)
    if to == "table" and path.suffix.lower() == ".xlsx":
        from treegen.emit.backends.table import as_workbook

        return {path: as_workbook(text)}
    texts: dict[Path, str | bytes] = {path: text}
    if (companion := backend.companion) and settings.schema_file:
        beside = path.with_suffix(BACKENDS[companion].suffix)
        if beside == path:
            raise TreegenError(
                f"{path} is where the {companion} goes; end the name in {backend.suffix}"
            )
        texts[beside] = compile_model(model, companion, settings)
    return texts


def check_file_name(to: str, path: Path) -> None:
    """Refuse a name under which the language's own tools would pass over the code."""
    if check := getattr(_module(to), "check_file_name", None):
        check(path)


def _module(to: str) -> ModuleType:
    return import_module(f"treegen.emit.backends.{backend_named(to).module}")
