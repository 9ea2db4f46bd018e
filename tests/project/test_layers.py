"""Imports and includes point down the table in docs/development.md, and make no circle."""

import ast
import re
from graphlib import CycleError, TopologicalSorter
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PUBLIC_MODULES = {
    "osteo",
    *(f"osteo.{name}" for name in ["batch", "bezier", "face", "ik", "io", "rotations"]),
}

# From the bottom up. A part may use its own modules, and the parts of the layers before its own.
PYTHON_LAYERS = [
    {"_errors", "_core"},
    {"_base"},
    {"rotations", "_networks"},
    {"_model"},
    {"_anatomy"},
    {"_weights", "_placement", "_deform", "_shapes", "bezier", "face"},
    {"ik", "gpu"},
    {"_motion"},
    {"io", "_host"},
    {"_pictures"},
    {"batch"},
    {"cli"},
    {"__main__"},
]
C_LAYERS = [
    {"base"},
    {"math"},
    {"sparse", "nn"},
    {"geom"},
    {"anim", "deform", "draw", "formats", "ik", "placement", "weights"},
]


def modules_under(folder):
    """Returns the path of each module, by its dotted name."""
    paths = sorted(folder.rglob("*.py"))
    names = (".".join(path.relative_to(folder.parent).with_suffix("").parts) for path in paths)
    return {name.removesuffix(".__init__"): path for name, path in zip(names, paths, strict=True)}


PACKAGE, ADDON = modules_under(ROOT / "python" / "osteo"), modules_under(ROOT / "addon")
MODULES = {*PACKAGE, *ADDON, "osteo._core"}


def imports_of(name, path):
    """Yields each module and the name that is taken from it, or None for the module itself.

    Imports inside functions and for type checkers count too.
    """
    package = name if path.name == "__init__.py" else name.rpartition(".")[0]
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                inner = f"{source}.{alias.name}"
                yield (inner, None) if inner in MODULES else (source, alias.name)


def import_graph(modules):
    """The package's own `__init__` is left out: it only lists names, and loads them when used."""
    return {
        name: {module for module, _ in imports_of(name, path) if module in MODULES} - {"osteo"}
        for name, path in modules.items()
        if name != "osteo"
    }


def include_graph():
    folder = ROOT / "ext" / "core"
    return {
        path.relative_to(folder).as_posix(): set(
            re.findall(r'^#include "(.+)"', path.read_text("utf-8"), re.MULTILINE)
        )
        for path in folder.rglob("*.[ch]")
    }


def wrong_edges(graph, layers, part_of):
    height = {part: index for index, layer in enumerate(layers) for part in layer}
    return sorted(
        f"{user} uses {used}"
        for user, all_used in graph.items()
        for used in all_used
        if part_of(user) != part_of(used) and height[part_of(used)] >= height[part_of(user)]
    )


def circle_in(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def test_the_checks_notice_a_wrong_direction_and_a_circle():
    graph = {"low": {"high"}, "high": {"low", "beside"}}
    layers = [{"low"}, {"high", "beside"}]
    assert wrong_edges(graph, layers, str) == ["high uses beside", "low uses high"]
    assert set(circle_in(graph)) == {"low", "high"}


def test_imports_point_down():
    assert not wrong_edges(import_graph(PACKAGE), PYTHON_LAYERS, lambda name: name.split(".")[1])


def test_includes_point_down():
    assert not wrong_edges(include_graph(), C_LAYERS, lambda path: path.split("/")[0])


@pytest.mark.parametrize("modules", [PACKAGE, ADDON], ids=["package", "addon"])
def test_imports_make_no_circle(modules):
    assert not circle_in(import_graph(modules))


def test_includes_make_no_circle():
    assert not circle_in(include_graph())


def test_only_the_top_layers_use_the_package_by_its_public_names():
    """Those names would hide what a lower layer depends on."""
    users = {
        name.split(".")[1]
        for name, path in PACKAGE.items()
        if name != "osteo" and any(module == "osteo" for module, _ in imports_of(name, path))
    }
    assert users <= {"_pictures", "batch", "cli"}


def test_the_top_of_the_package_holds_packages():
    loose = {path.stem for path in (ROOT / "python" / "osteo").glob("*.py")}
    assert loose == {"__init__", "__main__", "_errors", "rotations"}


def test_the_addon_imports_only_public_names_and_the_host_package():
    def is_allowed(module, name):
        if module.split(".")[:2] == ["osteo", "_host"]:
            return not (name or "").startswith("_")
        return module in PUBLIC_MODULES and name in (None, *import_module(module).__all__)

    assert not [
        f"{user} takes {name} from {module}"
        for user, path in ADDON.items()
        for module, name in imports_of(user, path)
        if module.split(".")[0] == "osteo" and not is_allowed(module, name)
    ]


def test_the_addon_touches_no_private_member_of_another_object():
    assert not [
        f"{user}:{node.lineno} {ast.unparse(node)}"
        for user, path in ADDON.items()
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Attribute)
        and re.fullmatch(r"_(?!_|replace$|asdict$).*", node.attr)
        and ast.unparse(node.value) not in ("self", "cls")
    ]
