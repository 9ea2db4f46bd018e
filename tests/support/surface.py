"""What programs may rely on, one promise to a line. Run it to record what has been added."""

import ast
import importlib
import inspect
import re
import sys
from pathlib import Path

MODULES = ["", ".batch", ".bezier", ".face", ".gpu", ".ik", ".io", ".rotations"]
ROOT = Path(__file__).parents[2]
RECORD = ROOT / "tests" / "surface.txt"
MADE_BY_OSTEO = {
    "Asset",
    "Character",
    "Finding",
    "Outcome",
    "Report",
    "Result",
    "BodyLimits",
    "Run",
}
MADE_BY_OSTEO |= {"Tessellation"}
SETTINGS = {"order", "arap_iterations", "use_mirror_x"}
SPECIAL = {"__call__", "__getitem__", "__iter__", "__len__"}


def recorded(*starts):
    return {line for line in RECORD.read_text().splitlines() if line.startswith(starts)}


def arguments(path, function):
    """Yields each argument of the function, with its position if it has one, and its default."""
    given = inspect.signature(function).parameters.values()
    for place, one in enumerate(p for p in given if p.name not in ("self", "cls")):
        if one.kind is one.VAR_KEYWORD:
            from osteo.batch._settings import RunOptions, Settings

            assert one.annotation == "Unpack[RunOptions]"
            assert list(RunOptions.__annotations__) == list(inspect.signature(Settings).parameters)
            yield from arguments(path, Settings.__init__)
        elif not one.name.startswith("_"):
            where = "*" if one.kind is one.KEYWORD_ONLY else place
            where = "..." if one.kind is one.VAR_POSITIONAL else where
            default = "" if one.default is one.empty else f"={one.default!r}"
            yield f"{path}({where}: {one.name}{default})"


def members(path, cls):
    own = [base for base in cls.__mro__ if base.__module__.startswith("osteo")]
    if cls.__name__ not in MADE_BY_OSTEO and any("__init__" in vars(base) for base in own):
        yield from arguments(path, cls.__init__)
    elif issubclass(cls, tuple) and cls.__name__ not in MADE_BY_OSTEO:
        yield from arguments(path, cls)
    names = {name for base in own for name in vars(base)}
    names |= {name for base in own for name in inspect.get_annotations(base)}
    for name in (name for name in names if name in SPECIAL or not name.startswith("_")):
        yield f"{path}.{name}"
        if inspect.isfunction(found := getattr(cls, name, None)) or inspect.ismethod(found):
            yield from arguments(f"{path}.{name}", found)


def python():
    for module in (importlib.import_module(f"osteo{name}") for name in MODULES):
        for name in module.__all__:
            path, obj = f"{module.__name__}.{name}", getattr(module, name)
            yield path
            if inspect.isclass(obj):
                yield from members(path, obj)
            elif inspect.isfunction(obj):
                yield from arguments(path, obj)


def commands():
    from osteo.cli import main

    for name, command in main.commands.items():
        yield f"$ osteo {name}"
        for option in command.params:
            flags = [flag for flag in option.opts + option.secondary_opts if flag.startswith("-")]
            yield from (f"$ osteo {name} {flag}" for flag in flags)


def findings():
    """Yields every `Finding.kind` of the library, the command and the add-on."""
    paths = [path for top in ("python", "addon") for path in (ROOT / top).rglob("*.py")]
    yield from (f"finding {kind}" for kind in kinds_in(path.read_text("utf-8") for path in paths))


def kinds_in(sources):
    """Returns the kinds of finding in these modules' texts, by their syntax and no private name.

    A kind is spelt in one of three places: in a call that makes a finding; in a table at the top
    level of a module that makes findings from a variable; or in a yielded pair of a kind and a
    message, which is how the script that runs inside Blender warns.
    """
    modules = [ast.parse(source) for source in sources]
    makers, kinds = {"Finding", *finding_wrappers(modules)}, set()
    for module in modules:
        given = list(kind_arguments(module, makers))
        kinds |= {word for argument in given for word in words_in(argument)}
        if any(isinstance(argument, ast.Name) for argument in given):
            tables = (node for node in module.body if isinstance(node, ast.Assign | ast.AnnAssign))
            kinds |= {word for table in tables for word in words_in(table) if "_" in word}
        for node in ast.walk(module):
            match node:
                case ast.Yield(ast.Tuple([ast.Constant(str(word)), _])) if "_" in word:
                    kinds.add(word)
    return kinds


def finding_wrappers(modules):
    """Yields the names of the functions whose first parameter becomes the kind of a finding."""
    for node in (node for module in modules for node in ast.walk(module)):
        if isinstance(node, ast.FunctionDef) and node.args.args:
            given = map(ast.unparse, kind_arguments(node, {"Finding"}))
            if node.args.args[0].arg in given:
                yield node.name


def kind_arguments(tree, makers):
    """Yields the expression for the kind in each call of a function named in `makers`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in makers:
            yield from node.args[:1] or (one.value for one in node.keywords if one.arg == "kind")


def words_in(tree):
    """Returns the string constants under an AST node that are one word in snake case."""
    values = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return {one for one in values if isinstance(one, str) and re.fullmatch("[a-z][a-z0-9_]*", one)}


def operators(bpy):
    """Yields the operators, their properties, and the settings that they read from the scene."""
    for one in bpy.context.scene.osteo_deform.bl_rna.properties:
        if one.identifier in SETTINGS:
            yield f"bpy.types.Scene.osteo_deform.{one.identifier}: {one.type}"
    for name in dir(bpy.ops.osteo):
        if "INTERNAL" in getattr(bpy.ops.osteo, name).bl_options:
            continue
        yield f"bpy.ops.osteo.{name}"
        for one in getattr(bpy.ops.osteo, name).get_rna_type().properties[1:]:
            yield f"bpy.ops.osteo.{name}({one.identifier}: {one.type})"
            for item in getattr(one, "enum_items", ()):
                yield f"bpy.ops.osteo.{name}({one.identifier}={item.identifier!r})"


if __name__ == "__main__":
    sys.path.append(str(ROOT))
    import bpy  # isort: skip
    import addon

    addon.register()
    lines = {*recorded(""), *python(), *commands(), *operators(bpy), *findings()}
    RECORD.write_text("\n".join(sorted(lines)) + "\n")
