"""Reads a reason as a condition, as a person would. It uses nothing of treegen's.

Where a reader could be in doubt, it takes the likelier reading: a bare 7 is a number, and a bare
`and` joins two tests. Only a test that says so holds of a missing value.
"""

import ast
import operator
import re

_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[(){},]|[^ (){},]+""")
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]\d+)?")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_SYNTAX = {*"(){},=", "!=", *_ORDERS, "and", "or", "not", "in", "is", "missing", None}


def holds(reason, row):
    """Whether the words are true of a row of clean values, in which None is missing."""
    if reason in ("always", "never"):
        return reason == "always"
    reader = _Reader(reason, row)
    found = reader.either()
    assert reader.take(None), reason
    return found


def _same(one, other):
    return one == other and isinstance(one, bool) == isinstance(other, bool)


class _Reader:
    def __init__(self, text, row):
        self.text, self.row, self.at = text, row, 0
        self.matches = list(_TOKEN.finditer(text))
        self.tokens = [*(match[0] for match in self.matches), None]
        # The column of the latest test, which `or missing` speaks of.
        self.name = None

    def take(self, *tokens):
        found = self.tokens[self.at : self.at + len(tokens)] == list(tokens)
        self.at += found * len(tokens)
        return found

    def either(self):
        parts = [self.both()]
        while self.take("or"):
            parts.append(self.row[self.name] is None if self.take("missing") else self.both())
        return any(parts)

    def both(self):
        parts = [self.test()]
        while self.take("and"):
            parts.append(self.test())
        return all(parts)

    def test(self):
        if self.take("("):
            found = self.either()
            assert self.take(")"), self.text
            return found
        first = self.operand()
        if isinstance(first, str):
            return self.about(first)
        # A range, as in `1 < x <= 2`.
        low = self.order()
        name = self.operand()
        return self.about(name) and low(first, self.row[name])

    def about(self, name):
        self.name, value = name, self.row[name]
        if self.take("is", "missing"):
            return value is None
        if self.take("is", "present"):
            return value is not None
        if self.take("is", "anything"):
            return True
        if (wanted := self.take("=")) or self.take("!="):
            listed = [self.operand()]
        elif (wanted := self.take("in", "{")) or self.take("not", "in", "{"):
            listed = [self.operand()]
            while self.take(","):
                listed.append(self.operand())
            assert self.take("}"), self.text
        else:
            order, bound = self.order(), self.operand()
            return value is not None and order(value, bound)
        return value is not None and any(_same(value, each) for each in listed) == wanted

    def order(self):
        self.at += 1
        return _ORDERS[self.tokens[self.at - 1]]

    def operand(self):
        start = self.at
        while self.tokens[self.at] not in _SYNTAX:
            self.at += 1
        assert self.at > start, self.text
        words = self.text[self.matches[start].start() : self.matches[self.at - 1].end()]
        if words[0] in "'\"":
            return ast.literal_eval(words)
        if _NUMBER.fullmatch(words):
            return float(words)
        return {"true": True, "false": False}.get(words, words)
