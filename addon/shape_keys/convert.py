"""Shape keys as blend shapes, and back."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from bpy.types import Context, Object
from numpy.typing import NDArray

import osteo
from osteo._host.arrays import Floats, transform_points
from osteo._host.reports import listed

from ..common import checks, read
from ..common.write import Changes


def needs_mesh(context: Context) -> str | None:
    skin = context.active_object
    return (
        None
        if context.mode == "OBJECT" and skin and skin.type == "MESH"
        else "Select a mesh, in Object Mode"
    )


def needs_keys(context: Context) -> str | None:
    return needs_mesh(context) or (
        None if blocks(context.active_object) else "The mesh has no shape keys"
    )


def blocks(skin: Object) -> list[Any]:
    """Returns the mesh's shape keys, except the basis."""
    return list(skin.data.shape_keys.key_blocks)[1:] if skin.data.shape_keys else []


def names(skins: Iterable[Object]) -> list[str]:
    return list(dict.fromkeys(block.name for skin in skins for block in blocks(skin)))


def selected(context: Context) -> list[Object]:
    """Returns the selected meshes, the active one first, and only one of any linked duplicates."""
    objects = [context.active_object, *context.selected_objects]
    first = {obj.data: obj for obj in reversed(objects) if obj.type == "MESH"}
    return list(dict.fromkeys(obj for obj in objects if first.get(obj.data) == obj))


def points(block: Any) -> Floats:
    return read.column(block.points, "co", np.float32, 3)


def deltas(skin: Object, block: Any) -> Floats:
    """Returns what a shape key adds to each vertex at the value 1, masked by its vertex group."""
    moves: Floats = points(block) - points(block.relative_key)
    if block.vertex_group in skin.vertex_groups:
        moves *= read.weights(skin, [block.vertex_group])[1][:, :1]
    return moves


def shapes(
    skin: Object, matrix: Any = None, only: Sequence[Any] | None = None, **rules: Any
) -> osteo.BlendShapes:
    """Returns the mesh's shape keys, or just those in `only`, as blend shapes.

    They are in the object's space, transformed by `matrix` if one is given. `rules` are passed on
    to `BlendShapes`.
    """
    if blocks(skin):
        checks.check_relative_keys(skin)
    frame = np.eye(4) if matrix is None else np.array(matrix, float)
    table = {block.name: deltas(skin, block) @ frame[:3, :3].T for block in only or blocks(skin)}
    return osteo.BlendShapes(transform_points(frame, read.rest_points(skin)), table, **rules)


def write(changes: Changes, skin: Object, moves: Mapping[str, NDArray[Any]]) -> list[Any]:
    """Adds a shape key at value 0 for each array of deltas, or replaces the key of that name."""
    read.check_local(skin)
    if moves and not skin.data.shape_keys:
        skin.shape_key_add(name="Basis")
        changes.on_failure(skin.shape_key_clear)
    base, written = read.rest_points(skin), []
    for name, own in moves.items():
        keys = skin.data.shape_keys
        if (block := keys.key_blocks.get(name)) == keys.reference_key:
            raise osteo.InputError(f'"{name}" is the basis of "{skin.name}"')
        if block:
            changes.on_failure(block.points.foreach_set, "co", points(block).ravel())
            changes.set(block, "relative_key", keys.reference_key)
            changes.set(block, "vertex_group", "")
        else:
            block = skin.shape_key_add(name=name, from_mix=False)
            block.value = 0
            changes.on_failure(skin.shape_key_remove, block)
        block.points.foreach_set("co", (base + own).astype(np.float32).ravel())
        written.append(block)
    skin.data.update()
    return written


def unless_taken(operator: Any, skin: Object, wanted: Sequence[str]) -> list[str]:
    """Returns the names that may be written, and warns of those that the mesh keeps as its own."""
    own = [] if operator.replace else names([skin])
    if taken := [name for name in wanted if name in own]:
        operator.report({"WARNING"}, f'"{skin.name}" keeps its own {listed(taken)}; see Replace')
    return [name for name in wanted if name not in own]


def drivers(skin: Object) -> dict[str, Any]:
    """Returns the drivers of the shape keys' values, by the name of the key."""
    animation = skin.data.shape_keys and skin.data.shape_keys.animation_data
    found = {
        b.name: animation.drivers.find(b.path_from_id("value")) for b in blocks(skin) if animation
    }
    return {name: curve for name, curve in found.items() if curve}


def copy_driver(changes: Changes, block: Any, curve: Any) -> None:
    """Copies a driver to a key. Variables that read the source's keys read this mesh's instead."""
    block.driver_remove("value")
    copy = block.id_data.animation_data_create().drivers.from_existing(src_driver=curve)
    changes.on_failure(block.driver_remove, "value")
    for variable in copy.driver.variables:
        for target in variable.targets:
            if target.id == curve.id_data:
                target.id = block.id_data


def drive(changes: Changes, block: Any, expression: str, sources: Sequence[Any]) -> None:
    """Drives a key by the values of `sources`, which the expression calls v0, v1 and so on.

    The expression must be a simple one, which Blender evaluates without running Python.
    """
    block.driver_remove("value")
    driver = block.driver_add("value").driver
    changes.on_failure(block.driver_remove, "value")
    for index, source in enumerate(sources):
        variable = driver.variables.new()
        variable.name, target = f"v{index}", variable.targets[0]
        target.id_type, target.id = "KEY", source.id_data
        target.data_path = source.path_from_id("value")
    driver.expression = expression
