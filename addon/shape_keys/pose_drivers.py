"""Shape keys that follow bones, through plain drivers that compute what `osteo.BlendShapes` does.

Every expression is a simple one, which Blender evaluates without Python. An expression holds only
255 characters, so the steps are driven custom properties of the shape keys' data-block, named
"osteo_pose_...": a bone's rotation vector, the influence of each of its poses, and their total.

Format 1. That data-block has the property "osteo_poses": `version`, and `rotations`, which has the
quaternion of each pose by the data path of its influence. The names of keys, bones and rigs are
only in the drivers, where Blender keeps them up to date.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Context, Object

from osteo._host.pose_correctives import PoseSpace, Quaternion

from ..common import checks
from ..common.write import Changes
from . import convert

_KEY, _VERSION, _STEP = "osteo_poses", 1, "osteo_pose_"
_BANDS_PER_EXPRESSION = 3


class Rule(NamedTuple):
    """A key is 1 when this bone has this rotation from rest."""

    rig: Object
    bone: str
    rotation: Quaternion


class _Channel(NamedTuple):
    """One component of a bone's quaternion, as the source of a driver's variable."""

    rig: Object
    bone: str
    component: str


def rigs(skin: Object) -> list[Object]:
    """Returns the armatures that deform the mesh in the viewport."""
    shown = [m for m in skin.modifiers if m.type == "ARMATURE" and m.show_viewport]
    return list(dict.fromkeys(modifier.object for modifier in shown if modifier.object))


def rotations(context: Context, rig: Object) -> dict[str, Quaternion]:
    """Returns each bone's rotation from rest as a driver reads it, after constraints and IK."""
    posed = rig.evaluated_get(context.evaluated_depsgraph_get())
    return {
        bone.name: tuple(
            posed.convert_space(
                pose_bone=bone, matrix=bone.matrix, from_space="POSE", to_space="LOCAL"
            ).to_quaternion()
        )
        for bone in posed.pose.bones
    }


def rules(skin: Object) -> dict[str, Rule]:
    """Returns the rules of the keys that follow bones, by the name of the key."""
    if not skin.data.shape_keys or not (record := skin.data.shape_keys.get(_KEY)):
        return {}
    checks.check_format(record["version"], _VERSION, f'the correctives of "{skin.name}"')
    found = {}
    for name, curve in convert.drivers(skin).items():
        targets = {variable.name: variable.targets[0] for variable in curve.driver.variables}
        if not {"influence", "w"} <= targets.keys():
            continue
        if rotation := record["rotations"].get(targets["influence"].data_path):
            found[name] = Rule(targets["w"].id, targets["w"].bone_target, tuple(rotation))
    return found


def amount(skin: Object, name: str, rotation: Quaternion) -> float:
    """Returns a key's value at a rotation. Beside a pose that it shares, that is just under 1."""
    found = rules(skin)
    own = {n: rule.rotation for n, rule in found.items() if rule[:2] == found[name][:2]}
    return float(PoseSpace(list(own.values())).amounts(np.array(rotation))[list(own).index(name)])


def follow(changes: Changes, skin: Object, added: Mapping[str, Rule]) -> None:
    """Makes the named keys follow bones, and blends them with the keys that already do."""
    if not added:
        return
    before = rules(skin)
    changes.on_failure(_write, skin, before)
    for name in added.keys() - before.keys():
        block = skin.data.shape_keys.key_blocks[name]
        block.driver_remove("value")
        changes.on_failure(block.driver_remove, "value")
    _write(skin, before | dict(added))


def _write(skin: Object, wanted: Mapping[str, Rule]) -> None:
    """Replaces the record and all steps, and points the keys' drivers at the new ones."""
    keys = skin.data.shape_keys
    for name in list(keys.keys()):
        if name.startswith(_STEP):
            keys.driver_remove(f'["{name}"]')
            del keys[name]
    keys.pop(_KEY, None)
    record: dict[str, Quaternion] = {}
    for number, (rig, bone) in enumerate(dict.fromkeys(rule[:2] for rule in wanted.values())):
        own = {
            block: wanted[block.name].rotation
            for block in convert.blocks(skin)
            if wanted.get(block.name, ())[:2] == (rig, bone)
        }
        space, stem = PoseSpace(list(own.values())), f"{_STEP}{number}_"
        channels = {component: _Channel(rig, bone, component) for component in "wxyz"}
        influences = _influences(keys, stem, channels, space)
        total = _step(keys, f"{stem}total", None, {f"v{i}": p for i, p in enumerate(influences)})
        expression = f"influence/max(total,1e-30)*smoothstep(0,{space.fade_from:.7g},abs(w))"
        for (block, rotation), sample in zip(own.items(), space.sample_of, strict=True):
            record.setdefault(influences[sample], rotation)
            steps = {"influence": influences[sample], "total": total}
            _drive(keys, block.path_from_id("value"), expression, {**steps, "w": channels["w"]})
    if record:
        keys[_KEY] = {"version": _VERSION, "rotations": record}


def _influences(
    keys: Any, stem: str, channels: Mapping[str, _Channel], space: PoseSpace
) -> list[str]:
    """Adds the steps from a bone's quaternion to its poses' influences, and returns their paths."""
    scale = "(2 if w>=0 else -2)*atan2(sqrt(x*x+y*y+z*z),abs(w))/max(sqrt(x*x+y*y+z*z),1e-12)"
    vector = {axis: _step(keys, stem + axis, f"{axis}*{scale}", channels) for axis in "xyz"}
    paths = []
    for sample, bands in enumerate(space.bands):
        factors = ["smoothstep(0,1,{:.7g}*x{:+.7g}*y{:+.7g}*z{:+.7g})".format(*b) for b in bands]
        earlier: dict[str, str] = {}
        for first in range(0, len(factors), _BANDS_PER_EXPRESSION):
            product = "*".join([*earlier, *factors[first : first + _BANDS_PER_EXPRESSION]])
            earlier = {"product": _step(keys, f"{stem}{sample}_{first}", product, vector | earlier)}
        paths.append(earlier["product"])
    return paths


def _step(
    keys: Any, name: str, expression: str | None, sources: Mapping[str, str | _Channel]
) -> str:
    """Adds a driven custom property, and returns its data path."""
    keys[name] = 0.0
    _drive(keys, path := f'["{name}"]', expression, sources)
    return path


def _drive(
    keys: Any, path: str, expression: str | None, sources: Mapping[str, str | _Channel]
) -> None:
    """Drives a property by an expression of `sources`, or with None by their sum.

    A driver that is already there keeps its curve, which the artist may have shaped or muted.
    """
    drivers = keys.animation_data_create().drivers
    driver = (drivers.find(path) or drivers.new(path)).driver
    for variable in reversed(driver.variables):
        driver.variables.remove(variable)
    for name, source in sources.items():
        variable = driver.variables.new()
        variable.name, target = name, variable.targets[0]
        if isinstance(source, str):
            target.id_type, target.id, target.data_path = "KEY", keys, source
        else:
            variable.type = "TRANSFORMS"
            target.id, target.bone_target = source.rig, source.bone
            target.transform_space, target.rotation_mode = "LOCAL_SPACE", "QUATERNION"
            target.transform_type = f"ROT_{source.component.upper()}"
    driver.type, driver.expression = ("SCRIPTED", expression) if expression else ("SUM", "")
