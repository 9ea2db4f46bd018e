"""What programs may rely on, one promise to a line. Run it to record what has been added."""

import importlib
import inspect
import sys
from pathlib import Path

MODULES = ["", ".batch", ".bezier", ".face", ".ik", ".io", ".rotations"]
RECORD = Path(__file__).parents[1] / "surface.txt"
MADE_BY_OSTEO = {"Asset", "Character", "Finding", "Outcome", "Report", "Result", "Run"}
MADE_BY_OSTEO |= {"Tessellation"}
SETTINGS = {"order", "arap_iterations", "use_mirror_x"}
SPECIAL = {"__call__", "__getitem__", "__iter__", "__len__"}


def recorded(*starts):
    return {line for line in RECORD.read_text().splitlines() if line.startswith(starts)}


def arguments(path, function):
    """With the place of each that has one, and its default."""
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


def members(path, kind):
    own = [base for base in kind.__mro__ if base.__module__.startswith("osteo")]
    if kind.__name__ not in MADE_BY_OSTEO and any("__init__" in vars(base) for base in own):
        yield from arguments(path, kind.__init__)
    elif issubclass(kind, tuple) and kind.__name__ not in MADE_BY_OSTEO:
        yield from arguments(path, kind)
    names = {name for base in own for name in vars(base)}
    names |= {name for base in own for name in inspect.get_annotations(base)}
    for name in (name for name in names if name in SPECIAL or not name.startswith("_")):
        yield f"{path}.{name}"
        if inspect.isfunction(found := getattr(kind, name, None)) or inspect.ismethod(found):
            yield from arguments(f"{path}.{name}", found)


def python():
    for module in (importlib.import_module(f"osteo{name}") for name in MODULES):
        for name in module.__all__:
            path, thing = f"{module.__name__}.{name}", getattr(module, name)
            yield path
            if inspect.isclass(thing):
                yield from members(path, thing)
            elif inspect.isfunction(thing):
                yield from arguments(path, thing)


def commands():
    from osteo.cli import main

    for name, command in main.commands.items():
        yield f"$ osteo {name}"
        for option in command.params:
            flags = [flag for flag in option.opts + option.secondary_opts if flag.startswith("-")]
            yield from (f"$ osteo {name} {flag}" for flag in flags)


def operators(bpy):
    """And the settings that they read from the scene."""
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
    sys.path.append(str(RECORD.parent.parent))
    import bpy  # isort: skip
    import addon

    addon.register()
    lines = {*recorded(""), *python(), *commands(), *operators(bpy)}
    RECORD.write_text("\n".join(sorted(lines)) + "\n")
