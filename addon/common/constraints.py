"""What a rig's constraints and drivers do to its bones, as far as can be told without trying."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from bpy.types import Object, PoseBone
from bpy.utils import unescape_identifier

# These constraints only restrict a bone. `PosedArmature.mismatch` reports one that spoils a result.
_LIMITING_CONSTRAINTS = {
    "LIMIT_ROTATION",
    "LIMIT_LOCATION",
    "LIMIT_SCALE",
    "LIMIT_DISTANCE",
    "FLOOR",
}
_BONE_PATH = re.compile(r'pose\.bones\["((?:[^"\\]|\\.)*)"\](.*)')


def split_path(path: str) -> tuple[str, str]:
    """Returns the name of the bone that a data path leads into, or "", and the rest of the path."""
    match = _BONE_PATH.fullmatch(path)
    return (unescape_identifier(match[1]), match[2]) if match else ("", path)


def drivers(rig: Object) -> list[Any]:
    curves = rig.animation_data.drivers if rig.animation_data else ()
    return [curve for curve in curves if not curve.mute]


def driven_bones(rig: Object) -> dict[str, str]:
    """Returns, by bone, a description of the constraint or driver that overrides its channels."""
    driven = {}
    for bone in rig.pose.bones:
        for constraint in bone.constraints:
            # IK with no target acts only while a bone is being grabbed.
            works = constraint.target if constraint.type == "IK" else constraint.is_valid
            is_on = works and constraint.enabled and constraint.influence > 0
            if is_on and constraint.type not in _LIMITING_CONSTRAINTS:
                for link in _bones_set_by(constraint, bone):
                    driven[link.name] = f'the constraint "{constraint.name}" on "{bone.name}"'
    for curve in drivers(rig):
        name, rest = split_path(curve.data_path)
        if name in rig.pose.bones and rest.startswith((".rotation_", ".location")):
            driven[name] = f"a driver on its {rest[1:]}"
    return driven


def dependencies(rig: Object) -> Iterator[tuple[str, str]]:
    """Yields pairs of bones, of which the first may move the second."""
    for bone in rig.pose.bones:
        if bone.parent:
            yield bone.parent.name, bone.name
        for constraint in bone.constraints:
            moved = [link.name for link in _bones_set_by(constraint, bone)]
            targets = list(targets_of(constraint))
            for helper in helpers(rig, (obj for obj, _ in targets)):
                targets += _inputs_of(helper)
            read = [name for obj, name in targets if obj == rig]
            yield from ((source, name) for source in read + moved[:1] for name in moved)
    for curve in drivers(rig):
        if owner := split_path(curve.data_path)[0]:
            for target in _driver_targets(curve, rig):
                name, rest = split_path(target.data_path)
                source = target.bone_target or (name if rest.startswith(".") else "")
                yield source, owner


def helpers(rig: Object, targets: Iterable[Object]) -> list[Object]:
    """Returns the objects other than the rig that some targets are made of, if they follow the rig.

    The curve of a spline IK is one, when it is hooked to the rig's bones.
    """
    found = [obj for obj in dict.fromkeys(targets) if obj != rig]
    for obj in found:
        found += {source for source, _ in _inputs_of(obj)} - {rig, *found}
    return found if any(source == rig for obj in found for source, _ in _inputs_of(obj)) else []


def _inputs_of(obj: Object) -> list[tuple[Object, str]]:
    """Returns each object that moves or deforms `obj`, with the name of its bone or ""."""
    inputs = [(obj.parent, obj.parent_bone)]
    inputs += [(getattr(m, "object", None), getattr(m, "subtarget", "")) for m in obj.modifiers]
    inputs += [target for constraint in obj.constraints for target in targets_of(constraint)]
    return [(source, name) for source, name in inputs if source]


def targets_of(constraint: Any) -> Iterator[tuple[Object, str]]:
    """Yields each object that a constraint reads, with the name of its bone or ""."""
    for target in (constraint, *getattr(constraint, "targets", ())):
        for prefix in ("", "pole_"):
            if obj := getattr(target, f"{prefix}target", None):
                yield obj, getattr(target, f"{prefix}subtarget", "")


def outline(rig: Object) -> Iterator[tuple[object, ...]]:
    """Yields the main settings of each constraint, to tell when a rig has been rebuilt."""
    for bone in rig.pose.bones:
        for own in bone.constraints:
            targets = ((obj == rig, name) for obj, name in targets_of(own))
            details = (
                getattr(own, name, None) for name in ("chain_count", "mix_mode", "target_space")
            )
            yield bone.name, own.type, own.enabled, own.influence > 0, *details, *targets


def switches(rig: Object) -> list[str]:
    """Returns the data paths of the custom properties that drive constraints, such as IK to FK."""
    paths = (
        target.data_path
        for curve in drivers(rig)
        if ".constraints[" in curve.data_path
        for target in _driver_targets(curve, rig)
    )
    return [path for path in dict.fromkeys(paths) if path.endswith('"]')]


def _driver_targets(curve: Any, rig: Object) -> Iterator[Any]:
    targets = (target for variable in curve.driver.variables for target in variable.targets)
    return (target for target in targets if target.id == rig)


def _bones_set_by(constraint: Any, bone: PoseBone) -> list[PoseBone]:
    """Returns the bones that a constraint on `bone` sets."""
    if constraint.type not in ("IK", "SPLINE_IK"):
        return [bone]
    # Without Use Tail, an IK chain ends at the bone's head, and so is counted from its parent.
    skipped = constraint.type == "IK" and not constraint.use_tail
    return [bone, *bone.parent_recursive][skipped:][: constraint.chain_count or None]
