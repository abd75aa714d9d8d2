import ast
import re
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import treegen

PACKAGE = Path(treegen.__file__).parent
# `Model.__str__`, `to_dict` and the notebook picture import their renderers when called.
RENDERERS_OF_MODEL = {
    "treegen.model.describing.display",
    "treegen.formats.nested",
    "treegen.emit.lowering.picture",
}


def parsed_modules():
    modules = {}
    for path in PACKAGE.rglob("*.py"):
        name = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        modules[name.removesuffix(".__init__")] = ast.parse(path.read_text(encoding="utf-8"))
    return modules


def imported_modules(module, known):
    """Including the imports inside functions and under TYPE_CHECKING."""
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in known else node.module


def type_names(module):
    """Of classes and aliases, without any leading underscore. A type variable names no type."""
    for node in module.body:
        if isinstance(node, ast.ClassDef):
            yield node.name.lstrip("_")
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            found = re.match(r"_?([A-Z][a-z]\w*)(:| = (?!TypeVar))", ast.unparse(node))
            if found:
                yield found[1]


def test_no_modules_import_each_other_in_a_circle():
    modules = parsed_modules()
    graph = {name: set(imported_modules(module, modules)) for name, module in modules.items()}
    assert graph["treegen.model.tree"] >= RENDERERS_OF_MODEL
    graph["treegen.model.tree"] -= RENDERERS_OF_MODEL
    # On a circle, this raises an error that lists it.
    assert set(TopologicalSorter(graph).static_order()) >= modules.keys()


def test_each_type_name_is_defined_once():
    homes = defaultdict(list)
    for name, module in parsed_modules().items():
        for type_name in type_names(module):
            homes[type_name].append(name)
    assert homes["Model"] == ["treegen.model.tree"]
    assert {name: found for name, found in homes.items() if len(found) > 1} == {}
