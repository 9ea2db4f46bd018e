"""An armature as the solvers see it: in its own space, with its bones' IK settings."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from bpy.types import Context, Object, PoseBone
from mathutils import Matrix

import osteo
from osteo._host.arrays import Doubles
from osteo._host.limits import own_limits
from osteo._host.posing import ancestors, first_mismatch, lift_translation, pelvis_of

from . import checks, constraints, keys, read

_FRAMES_CHECKED = 25

Written = Sequence[tuple[str, str]]  # Channels, by the names of joint and property.


class PosedArmature:
    """An armature's skeleton and pose. It holds Blender data, so it lasts for one call only.

    Its joints are its bones. `control_rig.ControlRig` is the same for a rig with controls.

    Attributes:
        order: By joint, the index of its bone in `rig.pose.bones`.
        driven: By joint, a description of what keeps it from being set.
    """

    def __init__(self, rig: Object) -> None:
        checks.check_has_bones(rig)
        bones = rig.data.bones
        self.rig, self.bones = rig, [rig.pose.bones[bone.name] for bone in bones]
        rest = matrices_of(bones, "matrix_local")
        self.skeleton = osteo.Skeleton(
            rest[:, :3, 3],
            [bone.parent.name if bone.parent else None for bone in bones],
            names=bones.keys(),
            tails=read.column(bones, "tail_local", np.float32, 3),
            orientations=osteo.rotations.from_matrix(rest[:, :3, :3]),
            deform=read.column(bones, "use_deform", bool),
        )
        self.order = [rig.pose.bones.find(bone.name) for bone in bones]
        self.driven = constraints.driven_bones(rig)

    def matrices(self) -> Doubles:
        """Returns each joint's matrix in armature space, as last evaluated with constraints."""
        return matrices_of(self.rig.pose.bones, "matrix")[self.order]

    def bears_on(self, bone: str) -> bool:
        """Whether a bone has a `joint_of`."""
        return True

    def joint_of(self, bone: str) -> str:
        """Returns the joint that a user means by selecting a bone."""
        return bone

    def joints_of(self, bone: str) -> list[str]:
        """Returns the `joint_of` a bone, or all the joints if it is the target of several."""
        return [self.joint_of(bone)]

    def snapshot(self, frame: int, written: Written) -> keys.Channels:
        """Reads the rig as it is at a frame that `by_frame` will be asked for.

        Returns the present values of all the channels that may then be keyed.
        """
        return keys.current(self.rig, written)

    @cached_property
    def natural(self) -> osteo.ik.BodyLimits:
        return osteo.ik.body_limits(self.skeleton)

    @cached_property
    def unmovable(self) -> set[str]:
        """The joints whose locations cannot be set."""
        return {b.name for b in self.bones if b.bone.use_connect or b.name in self.driven}

    def anchored(self) -> set[str]:
        """Returns the joints that a drag must not move: the unmovable, and those with locks.

        A body's pelvis that is Connected moves all the same, by the first bone above that is not.
        """
        locked = {bone.name for bone in self.bones if any(bone.lock_location)}
        anchored, pelvis = self.unmovable | locked, pelvis_of(self.skeleton)
        if pelvis and (mover := self.mover_of(pelvis)) and mover not in locked:
            anchored.discard(pelvis)
        return anchored

    def standing_feet(self) -> list[str]:
        """Returns the feet that the rig itself holds in place, as IK does."""
        return []

    def limits(self, names: Iterable[str], *, natural: bool) -> dict[Any, osteo.ik.Limit]:
        """Returns the bones' own limits and, if `natural`, the body's for those that have none."""
        own = {name: _limit(self.rig.pose.bones[name]) for name in names}
        return (
            {**self.natural.limits, **own_limits(self.natural, own, complete=True)}
            if natural
            else dict(own)
        )

    def stiffness(self, names: Iterable[str], *, natural: bool) -> dict[str, Doubles]:
        """Returns the bones' own stiffness or, if `natural` and they have none, the body's."""
        found = {}
        for bone in (self.rig.pose.bones[name] for name in names):
            own = bone.ik_stiffness_x, bone.ik_stiffness_y, bone.ik_stiffness_z
            is_natural = natural and not any(own) and bone.name in self.natural.stiffness
            found[bone.name] = np.array(self.natural.stiffness[bone.name] if is_natural else own)
        return found

    def chain(self, name: str, length: int, warnings: list[str]) -> list[str]:
        """Returns the names of a bone and its ancestors: `length` bones, or all if that is 0.

        The chain ends below a driven bone, and then a warning is added to `warnings`.
        """
        above = ancestors(self.skeleton, self.skeleton.index(name))
        names = [name, *(self.skeleton.names[joint] for joint in above)][: length or None]
        self.refuse_driven(names[:1])
        if driven := next((name for name in names if name in self.driven), None):
            warnings.append(self.stops_short(driven))
            return names[: names.index(driven)]
        return names

    def stops_short(self, driven: str) -> str:
        return f"the chain stops short, because {self._describe(driven)}"

    def refuse_driven(self, names: Iterable[str]) -> None:
        if driven := [name for name in names if name in self.driven]:
            reasons = "; ".join(map(self._describe, driven[:3]))
            raise osteo.InputError(f"{reasons}, which would defeat the solve")

    def mover_of(self, name: str) -> str | None:
        """Returns the joint itself, or else its nearest ancestor, whose location can be set."""
        above = ancestors(self.skeleton, self.skeleton.index(name))
        names = [name, *(self.skeleton.names[joint] for joint in above)]
        return next((own for own in names if own not in self.unmovable), None)

    def lift_move(self, name: str, poses: osteo.Pose) -> None:
        """Hands a joint's move to its `mover_of`, in place, as hips that are Connected need."""
        if (mover := self.mover_of(name)) and mover != name:
            lift_translation(self.skeleton, poses, name, mover)

    def _channels(self, pose: osteo.Pose, written: Written, near: keys.Channels) -> keys.Channels:
        """Returns the values of the `written` channels that give `pose`, however bones inherit."""
        matrices, values = self.skeleton.joint_matrices(pose), {}
        for name, channel in written:
            joint = self.skeleton.index(name)
            bone, parent_matrices = self.bones[joint], {}
            if bone.parent:
                parent_matrices["parent_matrix"] = Matrix(matrices[self.skeleton.parents[joint]])
                parent_matrices["parent_matrix_local"] = bone.parent.bone.matrix_local
            basis = bone.bone.convert_local_to_pose(
                Matrix(matrices[joint]), bone.bone.matrix_local, invert=True, **parent_matrices
            )
            values[name, channel] = keys.channel_value(bone, channel, basis, near[name, channel])
        return values

    def by_frame(
        self,
        frames: Sequence[int],
        poses: osteo.Pose,
        written: Written,
        near: keys.Channels,
    ) -> dict[int, keys.Channels]:
        """Returns the channels that give each pose, with rotations continuous from `near` on."""
        keyed = {}
        for index, frame in enumerate(frames):
            keyed[frame] = near = self._channels(poses[index], written, near)
        return keyed

    def all_channels(self) -> Written:
        names = self.skeleton.names
        return [*self.rotations(names), *((name, "location") for name in names)]

    def rotations(self, names: Iterable[str]) -> list[tuple[str, str]]:
        return [(name, keys.rotation_property(self.rig.pose.bones[name])) for name in names]

    def achieved(self, frames: Sequence[int], poses: osteo.Pose) -> osteo.Pose:
        """Returns the poses that the last result of `by_frame` really gives."""
        return poses

    def in_bones(self, finding: osteo.Finding) -> osteo.Finding:
        """Returns a finding about joints with the indices of their bones in `rig.data.bones`."""
        return finding

    def first_mismatch(
        self,
        context: Context,
        frames: Sequence[int],
        poses: osteo.Pose,
        written: Written,
        *,
        step: bool,
    ) -> str | None:
        """Returns the first warning of a bone that is not as solved, on a sample of the frames.

        With `step` it goes to each of those frames.
        """
        for index in range(0, len(frames), 1 + len(frames) // _FRAMES_CHECKED):
            if step:
                context.scene.frame_set(frames[index])
            context.view_layer.update()
            if warning := self._mismatch(poses[index], written, frames[index]):
                return warning
        return None

    def _mismatch(self, pose: osteo.Pose, written: Written, frame: int) -> str | None:
        """Returns a warning if Blender does not show a written bone where `pose` has it."""
        joints = [self.skeleton.index(name) for name, _ in written]
        lengths = [bone.bone.length for bone in self.bones]
        joint = first_mismatch(self.skeleton, pose, self.matrices(), joints, lengths)
        if joint is None:
            return None
        return (
            f'bone "{self.skeleton.names[joint]}" is not where it was solved at frame '
            f"{frame}. A limit constraint holds it, or it needs shear, which keys cannot "
            "hold: then set Inherit Scale to Full, or unparent it for a flat hierarchy"
        )

    def _describe(self, name: str) -> str:
        return f'bone "{name}" is driven by {self.driven[name]}'


def matrices_of(items: Any, name: str) -> Doubles:
    return (
        read.column(items, name, np.float32, 16).reshape(-1, 4, 4).transpose(0, 2, 1).astype(float)
    )


def _limit(bone: PoseBone) -> osteo.ik.Limit:
    def axis(name: str) -> tuple[float, float] | None:
        if getattr(bone, f"lock_ik_{name}"):
            return 0, 0
        limited = getattr(bone, f"use_ik_limit_{name}")
        return (
            (getattr(bone, f"ik_min_{name}"), getattr(bone, f"ik_max_{name}")) if limited else None
        )

    return osteo.ik.Limit(*map(axis, "xyz"))
