"""What `treegen edit` makes of a model."""

from treegen.errors import TreegenError, option
from treegen.model import Label, Model
from treegen.model.assembling.cutoffs import with_cutoff, without_cutoff
from treegen.model.assembling.overrides import with_overrides
from treegen.model.policy import Policy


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
    Policy.of(model).check_not_reversed(model, positive, "train again to change it")
    # The cutoff comes first, as new overrides leave no counts to find a share by.
    model = with_cutoff(without_cutoff(model) if no_cutoff else model, cutoff, flag, positive)
    return model if overrides is None else with_overrides(model, overrides)
