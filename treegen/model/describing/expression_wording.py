"""Ordered rules as a person reads them."""

from treegen.model.describing.wording import bracketed, condition_in_words, quoted, region_in_words
from treegen.model.expressions import ALWAYS, NEVER, And, Expression, Predicate
from treegen.model.rules import Rule


def expression_in_words(expression: Expression, most: int | None = None) -> str:
    """For example `age < 18 and (region = EU or vip = true)`. Lists are cut after `most` values."""
    if isinstance(expression, Predicate):
        return condition_in_words(expression.feature, expression.condition, most)
    if expression in (ALWAYS, NEVER):
        return "always" if expression == ALWAYS else "never"
    return "".join(
        f" {word} {words}" if word else words for word, words in parts_in_words(expression, most)
    )


def parts_in_words(expression: Expression, most: int | None = None) -> list[tuple[str, str]]:
    """Each outermost part after its `and` or `or`, which is empty for the first."""
    if isinstance(expression, Predicate) or not expression.parts:
        return [("", expression_in_words(expression, most))]
    word = "and" if isinstance(expression, And) else "or"
    parts: list[tuple[str, str]] = []
    for part in expression.parts:
        words = expression_in_words(part, most)
        words = bracketed(words) if isinstance(part, Predicate) else f"({words})"
        parts.append((word if parts else "", words))
    return parts


def rule_in_words(rule: Rule, most: int | None = None) -> str:
    """The conditions of an ordered rule or of a leaf, which hold of every row that it answers."""
    if rule.is_ordered:
        return expression_in_words(rule.expression, most)
    if rule.model.ordered and not rule.when:
        return "otherwise"
    return region_in_words(rule.when, most)


def rule_title(index: int, name: str | None) -> str:
    """How a message names the ordered rule at an index."""
    return f"rule {index + 1} ({quoted(name)})" if name else f"rule {index + 1}"


def title_of(rule: Rule) -> str:
    """How a message names an ordered rule or a leaf."""
    if rule.is_ordered:
        return rule_title(rule.index, rule.name)
    return f"the tree's leaf {rule.id}" if rule.model.depth else "the ELSE"
