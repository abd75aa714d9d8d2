import numpy as np
import pytest

from treegen.data.matching import first_met
from treegen.data.table import Column, Table
from treegen.model import Feature
from treegen.model.conditions import Condition
from treegen.model.expressions import Predicate
from treegen.training.learners.rule_list.candidates import CandidateRule
from treegen.training.learners.rule_list.candidates import neighbours as changed_rules
from treegen.training.learners.rule_list.coverage import Coverage
from treegen.training.learners.rule_list.search import LabelSearch, ListLimits, SegmentSearch

ALPHA = 300


def random_case(seed, n_classes):
    random = np.random.default_rng(seed)
    values = random.integers(0, 5, (3, 200)).astype(float)
    labels = (values.sum(axis=0) + random.integers(0, 4, 200)).astype(int) * n_classes // 16
    columns = [Column(Feature(f"x{at}", "number", False), each) for at, each in enumerate(values)]
    table = Table(tuple(columns), "y", tuple(range(n_classes)), labels)

    def condition(at):
        bound = {random.choice(["gt", "le"]): random.integers(4) + 0.5}
        return Predicate(f"x{at}", Condition(**bound, missing=False))

    candidates = [
        CandidateRule(
            tuple(map(condition, random.permutation(3)[:size])), random.integers(n_classes)
        )
        for size in random.integers(1, 4, 40)
    ]
    return candidates, table, 256.0 * random.integers(1, 4, 200)


def counted(rules, table, mass):
    totals = np.zeros((len(rules) + 1, len(table.classes)))
    np.add.at(totals, (first_met(table, [rule.when for rule in rules]), table.labels), mass)
    return totals


def neighbours(rules, candidates):
    for place in range(len(rules) + 1):
        yield rules[:place] + rules[place + 1 :]
        for candidate in candidates:
            yield [*rules[:place], candidate, *rules[place:]]


@pytest.mark.parametrize("seed", range(3))
def test_no_one_step_improves_a_list_of_labels(seed):
    candidates, table, mass = random_case(seed, 4)
    search = LabelSearch(Coverage(candidates, table, mass, np.ones(200)), ListLimits(None, 1), 0)
    search.improve(ALPHA)

    def cost(rules):
        labels = [*(rule.label for rule in rules), search.labels[-1]]
        right = counted(rules, table, mass)[range(len(labels)), labels].sum()
        return ALPHA * sum(rule.size for rule in rules) - right

    found = [candidates[rule] for rule in search.rules[:-1]]
    unused = [candidate for candidate in candidates if candidate not in found]
    assert found
    assert (search.mass_by_rule() == counted(found, table, mass)).all()
    assert cost(found) == min(map(cost, neighbours(found, unused)))


@pytest.mark.parametrize("seed", range(3))
def test_no_one_step_improves_falling_segments(seed):
    candidates, table, mass = random_case(seed, 2)
    search = SegmentSearch(Coverage(candidates, table, mass, np.ones(200)), ListLimits(None, 1))
    search.improve(ALPHA)

    def cost(rules):
        totals = counted(rules, table, mass)
        sizes = totals.sum(axis=1)
        if not sizes.all() or (np.diff(totals[:, 1] / sizes) >= 0).any():
            return np.inf
        return ALPHA * sum(rule.size for rule in rules) + search.loss(totals)

    found = [candidates[rule] for rule in search.rules[:-1]]
    assert found
    assert cost(found) == pytest.approx(min(map(cost, neighbours(found, candidates))), abs=2)


def test_a_search_that_starts_from_rules_counts_them_as_a_scan_does():
    candidates, table, mass = random_case(0, 4)
    search = LabelSearch(Coverage(candidates, table, mass, np.ones(200)), ListLimits(None, 1), 0)
    search.start_from([3, 1, 2])
    expected = counted([candidates[at] for at in (3, 1, 2)], table, mass)
    assert search.mass_by_rule().tolist() == expected.tolist()


def test_a_changed_rule_has_no_needless_or_contrary_bound():
    over_1, over_3 = (Predicate("x", Condition(gt=bound, missing=False)) for bound in (1, 3))
    to_0, other = (Predicate(name, Condition(le=0, missing=False)) for name in "xy")
    found = changed_rules(CandidateRule((over_1,), 0), [over_3, to_0, other])
    expected = {(over_1,), (over_3,), (to_0,), (other,), (over_1, other)}
    assert {rule.conditions for rule in found} == expected
