"""What a training run tells the user: progress, held-out scores, what changed, and the gains."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from treegen.cli.console import notice

if TYPE_CHECKING:
    from treegen.training import Fit
    from treegen.training.report import Ranking

# A run that ends sooner than this shows no progress bar.
_PATIENCE_SECONDS = 1.0
_MOST_LISTED = 10


def print_report(fit: "Fit") -> None:
    from treegen.model.describing.display import size_in_words
    from treegen.model.describing.rates import percent_in_words
    from treegen.model.describing.training import held_out_in_words, monotone_in_words
    from treegen.model.describing.wording import count_in_words

    model = fit.model
    size = size_in_words(model)
    if _shape(fit) == "list" and model.ordered:
        size += f", or {model.n_leaves:,} with the last `otherwise`"
    notice(f"Trained on {count_in_words(model.overall.rows, 'row')}: {size}.")
    _print_objective(fit)
    for line in monotone_in_words(model):
        notice(line)
    _print_overrides(fit)
    if fit.sampled_rows:
        notice(f"Splits were chosen on a sample of {fit.sampled_rows:,} rows; counts are of all.")
    for line in held_out_in_words(model):
        notice(line)
    if fit.ranking:
        _print_ranking(fit, fit.ranking)
    elif model.predicts_mean:
        _print_sizes(fit, "    R²", {size: f"{r2:>z6.3f}" for size, r2 in fit.sizes.items()})
    else:
        lines = {size: f"{percent_in_words(score):>8}" for size, score in fit.sizes.items()}
        _print_sizes(fit, "Accuracy", lines)
    _print_changes(fit)


def _shape(fit: "Fit") -> str:
    return fit.model.options.shape if fit.model.options else "tree"


def _print_objective(fit: "Fit") -> None:
    from treegen.model.assembling.cutoffs import flagged_share
    from treegen.model.describing.rates import percent_in_words
    from treegen.model.describing.wording import value_in_words

    model = fit.model
    line = f"Objective: {model.objective}"
    if model.objective == "probability" and model.positive is not None:
        rate = model.overall.probabilities[model.classes.index(model.positive)]
        line += f" of {value_in_words(model.positive)}, whose rate is {percent_in_words(rate)}"
    if model.objective == "probability" and not (model.options and model.options.objective):
        line += "; --objective label sizes the tree for accuracy"
    notice(f"{line}.")
    if model.cutoff is not None and model.positive is not None:
        label, share = value_in_words(model.positive), flagged_share(model, model.positive)
        cutoff, flagged = value_in_words(model.cutoff), percent_in_words(share)
        notice(f"Answers {label} from a probability of {cutoff} up: {flagged} of rows.")


def _print_overrides(fit: "Fit") -> None:
    from treegen.model.describing.wording import count_in_words, rule_title, value_in_words

    model = fit.model
    written = [rule for rule in model.ordered if not rule.learned]
    for index, rule in enumerate(written):
        leaf = model.nodes[rule.position]
        line = f"Override: {rule_title(index, rule.name)} takes {count_in_words(leaf.rows, 'row')}"
        if leaf.rows and not model.predicts_mean:
            line += f", {model.correct_rows(leaf):,} of them {value_in_words(leaf.label)}"
        notice(f"{line}.")
    taken = sum(model.nodes[rule.position].rows for rule in written)
    if taken:
        left = count_in_words(model.overall.rows - taken, "row")
        line = f"The rest was learned from the other {left}"
        if model.held_out:
            line += ", and held-out figures cover only those"
        notice(f"{line}.")


def _print_ranking(fit: "Fit", ranking: "Ranking") -> None:
    from treegen.model.describing.rates import percent_in_words

    def auc_in_words(auc: float | None) -> str:
        return "  n/a" if auc is None else f"{auc:.3f}"

    if fit.tree_auc is not None:
        notice(f"The tree's held-out AUC: {fit.tree_auc:.3f}.")
    lines = {
        size: f"{auc_in_words(scores.auc)}  {scores.log_loss:>8.4f}"
        for size, scores in ranking.sizes.items()
    }
    _print_sizes(fit, "  AUC  Log-loss", lines)
    if not ranking.cutoffs:
        return
    notice("\n  Cutoff  Flagged  Precision  Recall")
    for cutoff, *shares in ranking.cutoffs:
        flagged, precision, recall = map(percent_in_words, shares)
        mark = f"  <- this {_shape(fit)}" if cutoff == fit.model.cutoff else ""
        notice(f"  {cutoff:>6g}  {flagged:>7}  {precision:>9}  {recall:>6}{mark}")
    notice("  Precision and recall are held out. Set the label with --cutoff P or --flag SHARE.")


def _print_sizes(fit: "Fit", heading: str, lines: Mapping[int, str]) -> None:
    if len(lines) < 2:
        return
    notice(f"\n  {' Rules' if _shape(fit) == 'list' else 'Leaves'}  {heading}")
    n_overrides = sum(not rule.learned for rule in fit.model.ordered)
    for size, line in lines.items():
        is_own = size == fit.model.n_leaves - n_overrides
        mark = f"  <- this {_shape(fit)}; pick another with --max-leaves N" if is_own else ""
        notice(f"  {size:>6,}  {line}{mark}")


def _print_changes(fit: "Fit") -> None:
    if fit.old is None:
        return
    from treegen.model import Cut, plain_number
    from treegen.model.describing.wording import region_in_words
    from treegen.model.tree import regions

    if _shape(fit) == "list":
        old, new = ({r.when for r in m.ordered if r.learned} for m in (fit.old, fit.model))
        kept, added = len(old & new), len(new - old)
        notice(f"Kept {kept:,} of the old list's {len(old):,} rules, and added {added:,}.")
        return
    if not (fit.regrown or fit.moved):
        refreshed = "counts and means" if fit.model.predicts_mean else "counts"
        notice(f"Kept the old tree's splits and refreshed its {refreshed}; nothing was regrown.")
    changes = dict.fromkeys(fit.regrown, "Regrew the branch")
    for position, split in fit.moved.items():
        old_split = fit.old.nodes[position].split
        changes[position] = f"Moved the threshold of {split.feature}"
        if isinstance(old_split, Cut) and isinstance(split, Cut):
            was, now = (plain_number(cut.thresholds[0]) for cut in (old_split, split))
            changes[position] += f" from {was} to {now}"
    changes |= dict.fromkeys(fit.relabelled, "Changed the label")
    found = {at: region for at, region in regions(fit.old) if at in changes}
    for position in [at for at in changes if at in found][:_MOST_LISTED]:
        if position:
            notice(f"{changes[position]} where {region_in_words(found[position])}")
        elif position in fit.moved:
            notice(f"{changes[position]}.")
        else:
            notice("Regrew the whole tree." if fit.regrown else "Changed the only leaf's label.")
    if len(found) > _MOST_LISTED:
        notice(f"... and {len(found) - _MOST_LISTED:,} more; `treegen diff` lists them all.")


def print_gains(fit: "Fit") -> None:
    from treegen.model.describing.wording import count_in_words, region_in_words, value_in_words
    from treegen.model.tree import regions
    from treegen.training import entropy_of_counts

    for position, region in regions(fit.model):
        node = fit.model.nodes[position]
        if position and not node.split:
            continue
        where = f"Where {region_in_words(region)}" if position else "At the root"
        entropy = entropy_of_counts(node.weights or node.counts)
        print(f"{where}: {count_in_words(node.rows, 'row')}, entropy {entropy:.4f} bits")
        for name, gain in sorted(fit.gains.get(position, {}).items(), key=lambda item: -item[1]):
            mark = "  <- split" if node.split and name == node.split.feature else ""
            print(f"  gain {gain:.4f}  {value_in_words(name)}{mark}")
        print()


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Yields the callback for a run's progress: its stage, the work done, and all the work."""
    start = time.monotonic()
    bar = None
    with ExitStack() as stack:

        def update(stage: str, done: int, total: int) -> None:
            nonlocal bar
            if bar is None:
                if not sys.stderr.isatty() or time.monotonic() - start < _PATIENCE_SECONDS:
                    return
                from rich.console import Console
                from rich.progress import BarColumn, Progress, TimeElapsedColumn

                columns = "{task.description}", BarColumn(), TimeElapsedColumn()
                bar = Progress(
                    *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
                )
                stack.enter_context(bar).add_task(stage)
            bar.update(bar.task_ids[0], description=stage, completed=done, total=total)

        yield update
