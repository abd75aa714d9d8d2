"""What TypeScript, Java and Go share: a typed row in, and functions that return at each leaf."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from treegen.emit.lowering.forms import Forms
from treegen.emit.lowering.program import lower_program
from treegen.emit.lowering.returns import LabelTest, Returns, label_types
from treegen.emit.lowering.steps import Step, features_in, with_spellings_listed
from treegen.emit.lowering.terms import IsIn, Junction, Term
from treegen.emit.settings import Settings
from treegen.errors import Unsupported
from treegen.model import Feature, Model

# Java has the tightest limits: javac refuses a method of 64 KB, and the JIT skips one of over 8,000
# bytes.
_MOST_BYTES = 7000
# Upper bounds on the bytecode for a branch, for constructing a rule, and for a number.
_BRANCH_BYTES = 12
_RULE_BYTES = 24
_NUMBER_BYTES = 11
_FEWEST_BRANCHES = 4


class Function(NamedTuple):
    steps: list[Step]
    # The features that it reads from the row.
    features: list[Feature]


class TypedProgram(NamedTuple):
    # The first takes every row. A step's `call` names another by its position.
    functions: list[Function]
    # As in `Program`.
    returns: str
    cutoff: LabelTest | None
    overrides: Function
    # The fields of a row.
    columns: dict[str, Feature]
    # The features that any function reads, and their kinds: see `kind_of_field`.
    features: list[Feature]
    kinds: set[str]
    # The kinds that some test looks up in a list of several values.
    listed: set[str]
    # What a rule holds besides its label.
    has_probabilities: bool
    has_reason: bool
    # Whether some rule has no probabilities.
    lacks_probabilities: bool
    # What every text feature trims; None where they differ.
    padding: str | None


def lower_typed(forms: Forms, settings: Settings) -> TypedProgram:
    program = lower_program(forms, settings)
    has_probabilities = "probability" in settings.outputs
    rule_bytes = _BRANCH_BYTES + _RULE_BYTES
    if has_probabilities:
        rule_bytes += _NUMBER_BYTES * len(forms.model.classes)
    override_bytes = sum(rule_bytes + _BRANCH_BYTES * _own_size(each) for each in program.overrides)
    if override_bytes > _MOST_BYTES:
        # They would not fit in one function, and only a chain that answers every row can be split.
        program = lower_program(forms, settings, returns=Returns("rule", forms.by_rule))
    steps = list(map(with_spellings_listed, program.steps))
    overrides = list(map(with_spellings_listed, program.overrides))
    branch_bytes = rule_bytes if program.returns == "rule" else _BRANCH_BYTES
    parts = split_steps(steps, max(_MOST_BYTES // branch_bytes, _FEWEST_BRANCHES))
    return TypedProgram(
        functions=[Function(part, features_in(program.features, part)) for part in parts],
        returns=program.returns,
        cutoff=program.cutoff,
        overrides=Function(overrides, features_in(program.features, overrides)),
        columns=program.columns,
        features=program.features,
        kinds=set(map(kind_of_field, program.features)),
        listed={kind for step in overrides + steps for kind in _listed_kinds(step.condition)},
        has_probabilities=has_probabilities,
        has_reason=settings.explains,
        lacks_probabilities=program.lacks_probabilities,
        padding=program.padding,
    )


def label_type(model: Model, language: str) -> type:
    """The one type that holds every label exactly, in a language without unions."""
    types = label_types(model)
    if len(types) > 1 and types != {int, float}:
        raise Unsupported(f"{language} needs labels of one type; make them all text")
    kind = float if len(types) > 1 else types.pop()
    for label in model.classes:
        if type(label) is int and abs(label) >= (2**53 if kind is float else 2**63):
            raise Unsupported(f"{language} has no exact number for {label}; make the labels text")
    return kind


def kind_of_field(feature: Feature) -> str:
    """The feature's kind, or "verbatim" for text whose missing value is not the empty string."""
    return "verbatim" if feature.verbatim else feature.kind


def _listed_kinds(term: Term | None) -> list[str]:
    if isinstance(term, Junction):
        return [kind for each in term.terms for kind in _listed_kinds(each)]
    return [kind_of_field(term.feature)] if isinstance(term, IsIn) and len(term.values) > 1 else []


class _Block(NamedTuple):
    step: Step
    # The chain inside it; empty where the step answers or calls.
    body: list["_Block"]
    size: int


def split_steps(steps: Sequence[Step], most: int) -> list[list[Step]]:
    """Functions of at most `most` branches and listed values each, unless one test has more.

    The first is the entry. A step whose `call` is `n` returns what function `n` does.
    """
    if steps[0].kind == "answer":
        return [list(steps)]
    chains: list[list[_Block]] = [[]]

    def call(step: Step, chain: list[_Block]) -> _Block:
        chains.append(chain)
        return _Block(step._replace(call=len(chains) - 1), [], _own_size(step))

    def fit(chain: list[_Block]) -> list[_Block]:
        """Every branch returns, so the end of a chain can move out just as a body can."""
        kept: list[_Block] = []
        size = 0
        for step, body, _ in reversed(chain):
            body = fit(body)
            branch = _Block(step, body, _own_size(step) + sum(each.size for each in body))
            if body and branch.size > most // 2:
                branch = call(step, body)
            if len(kept) > 1 and size + branch.size > most:
                kept, size = [call(Step("else", 0, plain_if=step.plain_if), kept[::-1])], 1
            kept.append(branch)
            size += branch.size
        return kept[::-1]

    chains[0] = fit(_chain(iter(steps)))
    return [list(_steps(chain, 0)) for chain in chains]


def _own_size(step: Step) -> int:
    return 1 + sum(max(len(test.values), 1) for test in step.tests)


def _chain(steps: Iterator[Step]) -> list[_Block]:
    chain = []
    while (step := next(steps)).kind != "end":
        chain.append(_Block(step, [] if step.leaf else _chain(steps), 0))
    return chain


def _steps(chain: list[_Block], depth: int) -> Iterator[Step]:
    for index, (step, body, _) in enumerate(chain):
        yield step._replace(kind=step.kind if index else "if", depth=depth)
        if body:
            yield from _steps(body, depth + 1)
    yield Step("end", depth)
