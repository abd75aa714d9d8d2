import ast
import json

import pytest

import treegen
from treegen.formats.model_file import to_text
from treegen.model.describing.display import as_dict, as_rules, as_tree
from treegen.model.values import to_json
from treegen.review.diff_json import as_json
from treegen.review.diff_report import as_markdown, as_text


def test_readable_unicode_is_kept():
    assert to_json(["refusé", "東京 😀"]) == '["refusé", "東京 😀"]'


@pytest.mark.parametrize("mark", "\u202e\u2066\u200b\xa0\u2028\u3164\ufe0f\x7f\x85\U000e0041")
def test_an_invisible_character_is_escaped_wherever_a_person_reads_a_model(mark):
    word = f"a{mark}b"
    assert json.loads(to_json(word)) == word
    tree = {word: {word: word, "c": "d"}}
    model = treegen.from_dict(tree)
    change = treegen.diff(model, treegen.from_dict("e"))
    texts = [show(model) for show in (to_text, as_tree, as_rules, as_dict)]
    texts += [show(change) for show in (as_text, as_markdown, as_json)]
    assert not any(mark in text for text in texts)
    assert ast.literal_eval(as_dict(model)) == tree
