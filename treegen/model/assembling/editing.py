"""What `treegen edit` makes of a model."""

from treegen.errors import TreegenError, option
from treegen.model import Label, Model
from treegen.model.assembling.cutoffs import (
    class_named,
    positive_class,
    with_cutoff,
    without_cutoff,
)
from treegen.model.assembling.overrides import with_overrides


def edited(
    model: Model,
    cutoff: float | str | None,
    flag: float | str | None,
    positive: Label | None,
    no_cutoff: bool,
    overrides: Model | None = None,
) -> Model:
    choices = f"{option('cutoff')}, {option('flag')}, {option('no_cutoff')}"
    given = [cutoff is not None, flag is not None, no_cutoff].count(True)
    if given > 1:
        raise TreegenError(f"give only one of {choices}")
    if not given and positive is None and overrides is None:
        raise TreegenError(
            f"nothing to change; give {choices}, {option('positive')} or {option('overrides')}"
        )
    options = model.options
    is_monotone = options and (options.increasing or options.decreasing)
    if (
        is_monotone
        and positive is not None
        and class_named(model.classes, positive) != positive_class(model)
    ):
        raise TreegenError(
            f"the model's monotone columns are about {positive_class(model)!r}, and another "
            f"{option('positive')} would turn them round; train again to change it"
        )
    # The cutoff comes first, as new overrides leave no counts to find a share by.
    model = with_cutoff(without_cutoff(model) if no_cutoff else model, cutoff, flag, positive)
    return model if overrides is None else with_overrides(model, overrides)
