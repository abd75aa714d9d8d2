"""Steps cut into functions of a limited size."""

import pytest

import treegen
from tests import trees
from treegen.emit.lowering.forms import Forms
from treegen.emit.lowering.steps import steps_of
from treegen.emit.lowering.typed import split_steps

MODELS = {
    "bushy": lambda: treegen.from_dict(trees.balanced(6)),
    "deep": lambda: trees.chain(40, "<="),
    "wide": lambda: treegen.from_dict({"c": {f"v{n}": f"label{n}" for n in range(50)}}),
    "ordered": trees.with_policy,
    "one leaf": lambda: treegen.from_dict("ok"),
}


def paths(functions, entry=0, before=()):
    """Each result, with the conditions that fail and hold on the way to it."""
    failed, entered = {}, {-1: before}
    for step in functions[entry]:
        if step.kind == "end":
            del failed[step.depth]
            continue
        here = (*entered[step.depth - 1], *failed.setdefault(step.depth, []))
        if step.condition:
            here += ((step.condition, True),)
            failed[step.depth].append((step.condition, False))
        entered[step.depth] = here
        if step.call:
            yield from paths(functions, step.call, here)
        elif step.leaf:
            yield here, step.leaf.result


@pytest.mark.parametrize("most", [8, 20, 10_000])
@pytest.mark.parametrize("name", MODELS)
def test_functions_are_small_and_keep_every_path(name, most):
    model = MODELS[name]()
    steps = steps_of(model, Forms(model).by_label)
    functions = split_steps(steps, most)
    assert list(paths(functions)) == list(paths([steps]))
    for function in functions:
        branches = [step for step in function if step.kind != "end"]
        assert sum(1 + len(step.tests) for step in branches) <= most
    assert (functions == [steps]) or most < 10_000
