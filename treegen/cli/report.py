"""What a training run tells the user."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from treegen.cli.console import notice

if TYPE_CHECKING:
    from treegen.training import Fit


def print_report(fit: "Fit") -> None:
    if fit.accuracy is not None:
        notice(f"Accuracy on held-out rows: {fit.accuracy:.1%}")


def print_gains(fit: "Fit") -> None:
    pass


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    yield lambda *_: None
