"""Runs generated code on real engines and compares it with the interpreter."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from treegen.emit import Settings
from treegen.emit.lowering.returns import what_leaves_return
from treegen.errors import NotInstalled, Unsupported
from treegen.model import Model
from treegen.model.outputs import OUTPUTS
from treegen.sql.dialects import dialect_named
from treegen.sql.drivers import DRIVERS
from treegen.system.garbage_collection import collector_paused
from treegen.verification.comparison import Reference, Result, checked_rows
from treegen.verification.probes import text_probes, typed_probes
from treegen.verification.runners import EMBEDDED, PROGRAMS, open_runner
from treegen.verification.runners.job import RawRow

__all__ = ["Result", "checked_rows", "verify", "verify_outputs"]


@collector_paused()
def verify(
    model: Model,
    engines: Iterable[str] = (),
    rows: Sequence[RawRow] = (),
    templates: Path | None = None,
) -> list[Result]:
    """Try made-up rows and the given ones on each engine; by default, every embedded one.

    The code differs with what its leaves return, so each kind is tried.
    """
    plain = Settings(name="treegen_probes", output_name="treegen_label", templates=templates)
    every = tuple(name for name in OUTPUTS if model.has_probabilities or name != "probability")
    reference, named = _reference(model, rows), list(engines)
    choices = [("label",), every]
    with_probability = ("label", "probability")
    if what_leaves_return(reference.forms, with_probability).kind == "probability":
        choices.append(with_probability)
    variants = [replace(plain, outputs=outputs) for outputs in choices]
    return [_trial(reference, each, variants, bool(named)) for each in named or EMBEDDED]


@collector_paused()
def verify_outputs(
    model: Model, outputs: Iterable[tuple[str, Settings]], rows: Sequence[RawRow] = ()
) -> list[Result]:
    """A result for each (back end, settings): its trial, or why nothing here can run it."""
    reference = _reference(model, rows)
    return [_output_trial(reference, backend, settings) for backend, settings in outputs]


def _output_trial(reference: Reference, backend: str, settings: Settings) -> Result:
    if backend in PROGRAMS:
        return _trial(reference, backend, [settings])
    if backend == "dbt":
        return Result(backend, skipped="only dbt can run it")
    if backend != "sql":
        return Result(backend, skipped="treegen has no engine for this format")
    engine = dialect_named(settings.dialect).name
    if engine not in EMBEDDED:
        how = "use `treegen verify --engine`" if engine in DRIVERS else "treegen has no driver"
        return Result(engine, skipped=f"not an embedded engine; {how}")
    # These options change only which table the same CASE is put to.
    bare = replace(settings, table=None, view=None, expression=False, fold_case=None)
    if settings.keep is not None or settings.expression:
        bare = replace(bare, keep=None, output_name="treegen_label")
    return _trial(reference, engine, [bare])


def _reference(model: Model, rows: Sequence[RawRow]) -> Reference:
    return Reference(model, [typed_probes(model), text_probes(model), rows])


def _trial(
    reference: Reference, engine: str, variants: Sequence[Settings], required: bool = False
) -> Result:
    try:
        with open_runner(engine) as runner:
            return reference.run(runner, variants)
    except (NotInstalled, Unsupported) as reason:
        if required:
            raise
        return Result(engine, skipped=str(reason))
