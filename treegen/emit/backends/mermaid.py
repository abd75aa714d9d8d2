"""A picture as a Mermaid flowchart, which GitHub and GitLab draw."""

import logging
import re
from collections.abc import Iterable

from treegen.code import Code
from treegen.emit.environment import TemplateInput
from treegen.emit.lowering.forms import Forms
from treegen.emit.lowering.picture import picture_fields
from treegen.emit.settings import Settings
from treegen.errors import option

# Mermaid's own default for `maxEdges`, which a diagram cannot raise.
_MOST_ARROWS = 500

# Mermaid reads a label as HTML, Markdown, TeX and icon names, so only what is inert in all of them
# stays as it is. Its lexer also takes `direction TB` for a keyword, even between quotes.
_ACTIVE = re.compile(
    r"""
    [^\w ,'/=?≤≥….-] | (?<![^\W_])_ | _(?![^\W_])
    | \.(?!\d) | (?<=www)\. | -(?!\w) | (?<=direction)[ ]
    """,
    re.VERBOSE,
)


def label(lines: Iterable[str]) -> Code:
    escaped = (_ACTIVE.sub(lambda found: f"#{ord(found[0])};", line) for line in lines)
    return Code('"' + "<br>".join(escaped) + '"')


def prepare(forms: Forms, settings: Settings) -> TemplateInput:
    model = forms.model

    def review(text: str) -> None:
        if text.count(" -->|") > _MOST_ARROWS:
            logging.getLogger("treegen").warning(
                f"Mermaid draws at most {_MOST_ARROWS} arrows by default; "
                f"pass a lower {option('depth')}"
            )

    return TemplateInput({"label": label}, picture_fields(model, settings), review)
