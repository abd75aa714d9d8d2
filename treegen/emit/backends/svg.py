"""The DOT picture, laid out by Graphviz."""

import os
import subprocess

from treegen.code import Code
from treegen.emit import compile_model
from treegen.emit.environment import TemplateInput
from treegen.emit.lowering.forms import Forms
from treegen.emit.settings import Settings
from treegen.errors import TreegenError, option
from treegen.model.limits import check_limit

# Graphviz takes minutes to lay out a larger graph.
_MOST_ARROWS = 5000


def prepare(forms: Forms, settings: Settings) -> TemplateInput:
    model = forms.model
    source = compile_model(model, "dot", settings)
    # An arrow is two edges, with its words between them.
    arrows = source.count(" -> ") // 2
    check_limit("arrows for SVG", arrows, _MOST_ARROWS, f"pass a lower {option('depth')}")
    # A user's template can name any file as an image. Graphviz loads none when it takes itself
    # for part of a web server, unless GV_FILE_PATH names a folder.
    variables = {**os.environ, "SERVER_NAME": "treegen"}
    variables.pop("GV_FILE_PATH", None)
    try:
        run = subprocess.run(
            ["dot", "-Tsvg"], input=source.encode(), capture_output=True, check=False, env=variables
        )
    except FileNotFoundError:
        raise TreegenError(
            "SVG needs Graphviz, and its `dot` is not on the PATH; "
            f"install it, or use {option('to', 'mermaid')} or {option('to', 'dot')}"
        ) from None
    if b"file loading is disabled" in run.stderr:
        raise TreegenError("dot.dot.jinja names a file, and SVG is drawn without any; remove it")
    if run.returncode:
        raise TreegenError(
            f"Graphviz failed: {' '.join(run.stderr.decode(errors='replace').split())}"
        )
    drawing = run.stdout.decode().replace("\r\n", "\n")
    # The text before <svg holds Graphviz's version, which would make the bytes unstable.
    return TemplateInput({}, {"drawing": Code(drawing[drawing.find("<svg") :].strip())})
