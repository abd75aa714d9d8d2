"""Renders a user's templates, in a child process whose time and memory are limited.

The sandbox cannot stop a loop or one large allocation. The child is a new interpreter: a fork
would hang once Polars has run, and `multiprocessing` would run the caller's script again.
"""

import faulthandler
import gc
import logging
import math
import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, NoReturn

from treegen.emit import sandbox
from treegen.emit.environment import TemplateInput, builtin_environment
from treegen.errors import TreegenError, in_project_file, on_command_line
from treegen.system.garbage_collection import collector_paused

# The child's exit codes: its output is a message for the user; it had no memory left to make one.
_REFUSED = 3
_OUT_OF_MEMORY = 4
# By SIGKILL, which Windows does not define.
_KILLED = -9


class ProcessLimits(NamedTuple):
    seconds: int
    # Beyond what the model and its steps take.
    memory: int
    characters: int

    @classmethod
    def beside(cls, seconds: float, characters: int) -> "ProcessLimits":
        """Limits that grow with the model, from what the built-in template took and wrote.

        The sandbox is up to five times as slow, and text takes several bytes a character while it
        is in pieces.
        """
        return cls(
            seconds=2 + math.ceil(10 * seconds),
            memory=400_000_000 + 20 * characters,
            characters=10_000_000 + 10 * characters,
        )


class Rendering(NamedTuple):
    template: str
    # The user's file to name where the line at fault is not known.
    blamed: Path
    # Its filters are closures, which cannot be sent, so the child makes the input again.
    make_input: Callable[[], TemplateInput]
    limits: ProcessLimits


def render(
    template: str, prepared: TemplateInput, folder: Path, make_input: Callable[[], TemplateInput]
) -> str:
    """The built-in template runs first, to set the limits and show which files it is made of."""
    names = sandbox.replaced_names(folder)
    environment = builtin_environment(prepared)
    builtin = environment.get_template(template)
    started = time.thread_time()
    text = str(builtin.render(prepared.fields))
    limits = ProcessLimits.beside(time.thread_time() - started, len(text))
    loaded = [each.name for each in (environment.cache or {}).values()]
    replaced = [name for name in names if name in loaded]
    if not replaced:
        return text
    blamed = template if template in replaced else replaced[0]
    return _render_in_child(Rendering(template, folder / blamed, make_input, limits))


def _render_in_child(job: Rendering) -> str:
    # The child must import this very treegen, and nothing from a folder that it happens to be in.
    paths = [str(Path(__file__).parents[2]), *filter(None, sys.path)]
    done = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=pickle.dumps((job, on_command_line.get(), in_project_file.get())),
        capture_output=True,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(paths)},
        check=False,
    )
    if done.returncode == 0:
        return done.stdout.decode(errors="surrogatepass")
    if done.returncode == _REFUSED:
        raise TreegenError(done.stdout.decode(errors="surrogatepass"))
    if done.returncode == _OUT_OF_MEMORY:
        problem = sandbox.TOO_LARGE
    elif done.returncode == _KILLED or done.stderr.startswith(b"Timeout"):
        problem = _too_slow(job.limits)
    else:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        problem = f"the process that ran the template failed: {cause or f'exit {done.returncode}'}"
    raise TreegenError(f"{job.blamed}: {problem}")


def _too_slow(limits: ProcessLimits) -> str:
    return f"the template was stopped, as it may run for {limits.seconds} seconds; shorten its work"


def _limit_this_process(limits: ProcessLimits) -> None:
    if sys.platform == "win32":
        # Its watchdog needs no interpreter lock, so it also ends one long operation.
        faulthandler.dump_traceback_later(2 * limits.seconds, exit=True)
        return
    import resource

    def lower(kind: int, soft: int, hard: int) -> None:
        _, ceiling = resource.getrlimit(kind)
        if ceiling != resource.RLIM_INFINITY:
            soft, hard = min(soft, ceiling), min(hard, ceiling)
        resource.setrlimit(kind, (soft, hard))

    def stop(*_: object) -> NoReturn:
        raise TimeoutError(_too_slow(limits))

    # Processor time, so that a busy machine gives the same verdict. The soft limit raises at the
    # template's line; the hard one kills an operation that does not look for signals.
    signal.signal(signal.SIGXCPU, stop)
    deadline = math.ceil(time.process_time()) + limits.seconds
    lower(resource.RLIMIT_CPU, deadline, deadline + 1)
    lower(resource.RLIMIT_CORE, 0, 0)
    if sys.platform == "linux":
        pages = int(Path("/proc/self/statm").read_text().split()[0])
        most = pages * resource.getpagesize() + limits.memory
        lower(resource.RLIMIT_AS, most, most)


def _main() -> int:
    # The parent has given the back end's warnings.
    logging.disable()
    with collector_paused():
        job, is_command, is_project = pickle.load(sys.stdin.buffer)
        on_command_line.set(is_command)
        in_project_file.set(is_project)
        prepared = job.make_input()
        gc.freeze()
    _limit_this_process(job.limits)
    try:
        text = sandbox.render(job.template, prepared, job.blamed, job.limits.characters)
        code = 0
    except TreegenError as error:
        text, code = str(error), _REFUSED
    except MemoryError:
        os._exit(_OUT_OF_MEMORY)
    sys.stdout.buffer.write(text.encode(errors="surrogatepass"))
    return code


if __name__ == "__main__":
    sys.exit(_main())
