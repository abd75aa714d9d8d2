"""The command line: the only place that prints, or picks an exit code."""

import functools
import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

import treegen
from treegen.cli import (
    build,
    compile,
    diff,
    drift,
    edit,
    predict,
    project,
    prove,
    score,
    show,
    train,
    verify,
)
from treegen.cli.console import deliver, notice
from treegen.errors import TreegenError, hide_passwords, on_command_line
from treegen.system.paths import file_path

COMMANDS = (
    build.build,
    train.train,
    edit.edit,
    compile.compile,
    predict.predict,
    score.evaluate,
    drift.drift,
    show.show,
    verify.verify,
    diff.diff,
    prove.prove,
    project.generate,
    project.check,
)


def _version(wanted: bool) -> None:
    if wanted:
        deliver(f"treegen {treegen.__version__}\n")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Train a small decision tree, and compile it to Python, SQL and JSON rules that agree.

    Start with `treegen build DATA`. Exit 0 is success, 1 a difference found, 2 bad input.
    """


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            # Typer's usage errors repeat the argument that they could not place.
            if hasattr(error, "message"):
                error.message = hide_passwords(str(error.message))
            raise


def _checking_paths(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def checked(**arguments: Any) -> None:
        for argument in arguments.values():
            if isinstance(argument, Path):
                file_path(argument)
        command(**arguments)

    return checked


def make_app() -> typer.Typer:
    app = typer.Typer(
        cls=_Commands,
        callback=_root,
        no_args_is_help=True,
        # A traceback with locals could show a password.
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for command in COMMANDS:
        app.command()(_checking_paths(command))
    return app


def main() -> None:
    # A large model is many small, long-lived objects, so run the garbage collector less often.
    gc.set_threshold(100_000)
    # Exclude the imported modules from collection, including the one at exit.
    gc.freeze()
    _open_streams()
    _clean_up_on_signals()
    on_command_line.set(True)
    log = logging.getLogger("treegen")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
    try:
        # On Windows, Typer would expand the `?` of `--missing "?"` to the names of files.
        make_app()(prog_name="treegen", windows_expand_args=False)
    except TreegenError as error:
        _fail(str(error))
    except MemoryError:
        _fail("out of memory; use fewer rows or columns, or --max-depth")
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        _fail(hide_passwords(f"{where}{error.strerror or error}"))


def _open_streams() -> None:
    # Under PYTHONUNBUFFERED, Python drops whatever part of a write the system did not take.
    # A buffered file writes all of it, or raises.
    if isinstance(sys.stdout, io.TextIOWrapper) and isinstance(sys.stdout.buffer, io.RawIOBase):
        sys.stdout = open(sys.stdout.fileno(), "w", closefd=False)  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # The same bytes under every locale and system.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


def _clean_up_on_signals() -> None:
    """Leave by an exception, as on Ctrl-C, so that temporary files are removed on the way."""
    for name in ("SIGTERM", "SIGHUP"):
        # Windows has no SIGHUP, and nohup has asked that it be ignored.
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda received, _: sys.exit(128 + received))


def _fail(message: str) -> NoReturn:
    with suppress(OSError):
        notice(f"error: {message}")
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            # Python would try again as it exits, and change the exit code.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(2)
