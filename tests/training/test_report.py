"""What a run prints."""

import io
import logging
import sys

import numpy as np
import polars as pl
import pytest

import treegen
from tests.training.samples import fitted, orders
from tests.training.test_retraining import drifted
from tests.training.test_textbook import EXAMPLES
from treegen.cli import report


def test_the_report_gives_accuracy_by_size(capsys):
    result = fitted(orders(2000), objective="label")
    report.print_report(result)
    out, err = capsys.readouterr()
    assert not out
    assert (
        f"Held-out accuracy: {result.model.held_out.accuracy:.1%}; always guessing the majority: 7"
        in err
    )
    assert f"3  {result.model.held_out.accuracy:>8.1%}  <- this tree" in err


def test_a_small_table_says_that_nothing_was_held_out(capsys, caplog):
    with caplog.at_level(logging.INFO, "treegen"):
        report.print_report(fitted(EXAMPLES / "weather/weather.csv"))
    assert "too small to cross-validate, so it is fitted exactly" in caplog.text
    assert "accuracy" not in capsys.readouterr().err


def test_gains_are_shown_at_each_split(capsys):
    report.print_gains(fitted(EXAMPLES / "weather/weather.csv", explain=True))
    out = capsys.readouterr().out
    assert out.startswith("At the root: 14 rows, entropy 0.9403 bits\n  gain 0.2467  outlook  <-")
    assert "Where outlook = sunny: 5 rows, entropy 0.9710 bits\n  gain 0.9710  humidity" in out


def test_retraining_names_the_branch(capsys):
    report.print_report(fitted(drifted(), old=fitted(orders(4000)).model))
    assert "Regrew the branch where region not in {east, north}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("terminal", "patience", "shown"), [(True, 0, True), (True, 600, False), (False, 0, False)]
)
def test_progress_shows_on_a_terminal_in_a_long_run(monkeypatch, terminal, patience, shown):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(report, "_PATIENCE_SECONDS", patience)
    with report.progress_bar() as progress:
        fitted(orders(500), objective="label", progress=progress)
    assert ("Growing level 1" in stream.getvalue()) == shown


def cars(spell, rates, values=200):
    """Twelve rows for each value of `vin`, which has one of these rates."""
    random = np.random.default_rng(0)
    vin = np.repeat(np.arange(values), 2400 // values)
    y = random.random(2400) < random.choice(rates, values)[vin]
    return pl.DataFrame({"vin": map(spell, vin), "amount": random.normal(size=2400), "y": y})


@pytest.mark.parametrize(
    ("spell", "options"),
    [
        ("K{}".format, {}),
        ("K{}".format, {"objective": "probability"}),
        ("K{}".format, {"shape": "list"}),
        (int, {}),
    ],
)
def test_a_figure_that_rests_on_values_already_seen_says_so(capsys, caplog, spell, options):
    report.print_report(fitted(cars(spell, (0, 1)), **options))
    [line] = [line for line in capsys.readouterr().err.splitlines() if line.startswith("Held-out")]
    assert "only for values of 'vin' already seen" in line
    assert "group" in line
    caplog.clear()
    treegen.train(cars(spell, (0, 1)), **options)
    assert caplog.text.count("only for values of it already seen; for new ones, pass group=") == 1


def test_other_figures_have_no_caveat():
    assert fitted(cars("K{}".format, (0.4, 0.6))).memorised is None
    assert fitted(cars("K{}".format, (0, 1), values=12)).memorised is None
    assert fitted(cars("K{}".format, (0, 1)), group="vin").memorised is None
    assert fitted(orders(2000), prune=False).memorised is None
