"""One drag of a rig, from its start to its keys, whether by the mouse or from a script."""

from collections import deque
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Context
from mathutils import Quaternion, Vector

import osteo
from osteo._host.arrays import Doubles, transform_points
from osteo._host.drag_pose import Drag, DragSolver
from osteo._host.limits import own_limits

from ..common import keys
from ..common.control_rig import ControlRig, open_armature
from .pins import pinned


class _Finished(NamedTuple):
    settings: object
    result: Doubles  # The joints' matrices that it left.
    start: osteo.Pose
    offset: Doubles


# A drag that takes up where one of these ended goes on from that one's start, so that dragging
# back restores the pose. Several are kept, because the redo panel first undoes the latest.
_finished: deque[_Finished] = deque(maxlen=8)


def forget_drags() -> None:
    _finished.clear()


class Dragging:
    """Holds the rig's pose at the start. Call `close` when done, and `set_up` before `apply`."""

    def __init__(self, context: Context) -> None:
        context.view_layer.update()
        self._rig, selected = context.active_object, context.active_pose_bone.name
        with ExitStack() as stack:
            self._armature = armature = stack.enter_context(open_armature(self._rig, [selected]))
            self._joint, self._frame = armature.joint_of(selected), context.scene.frame_current
            pins = (
                armature.joint_of(name) for name in pinned(self._rig) if armature.bears_on(name)
            )
            self._pins = list(dict.fromkeys([*pins, *armature.standing_feet()]))
            self._shown = armature.matrices()
            self._original = armature.snapshot(self._frame, armature.all_channels())
            self.close = stack.pop_all().close
        self._changed: keys.Channels = {}

    def set_up(self, options: Mapping[str, Any]) -> None:
        """Makes the solver. `options` are fields of `Drag`."""
        armature, skeleton = self._armature, self._armature.skeleton
        limits = own_limits(
            armature.natural,
            armature.limits(skeleton.names, natural=False),
            complete=options["natural_limits"],
        )
        stiffness = armature.stiffness(skeleton.names, natural=False)
        tables = (
            np.array(own).tobytes()
            for own in (skeleton.tails, [*stiffness.values()], self._rig.matrix_world)
        )
        self._settings = self._joint, self._pins, dict(options), limits, armature.driven, *tables
        self._start, self._earlier = skeleton.pose_from_matrices(self._shown), np.zeros(3)
        for last in _finished:
            if last.settings == self._settings and _is_same(last.result, self._shown):
                self._start, self._earlier = last.start, last.offset

        armature.refuse_driven([self._joint])
        joint = skeleton.index(self._joint)
        skinning = skeleton.skinning_matrices(self._start)[joint]
        self._solver = DragSolver(
            skeleton,
            self._start,
            Drag(
                joint=self._joint,
                point=transform_points(skinning, skeleton.tails[joint]),
                up=np.array(self._to_model(Vector((0, 0, 1)))),
                pinned=self._pins,
                limits=limits,
                stiffness=stiffness,
                driven=armature.driven,
                anchored=armature.anchored(),
                **options,
            ),
        )
        # A control rig's leg that follows another object is held by that object, as by a pin.
        armature.refuse_driven([] if isinstance(armature, ControlRig) else self._solver.rotated)
        movers = (armature.mover_of(name) for name in self._solver.translated)
        self._written = armature.rotations(self._solver.rotated)
        self._written += [(name, "location") for name in dict.fromkeys(movers) if name]

    @property
    def chain_length(self) -> int:
        return len(self._solver.chain)

    def longest_chain(self) -> int:
        return self._solver.longest_chain

    def bone_in_world(self) -> tuple[Vector, Vector, Any]:
        """Returns the head, the tail and the axes of the dragged bone, as it is now."""
        bone, to_world = self._rig.pose.bones[self._joint], self._rig.matrix_world
        return to_world @ bone.head, to_world @ bone.tail, (to_world @ bone.matrix).to_3x3()

    def apply(self, offset: Vector, turn: Quaternion) -> None:
        """Poses the rig for a move and a turn in world space."""
        armature = self._armature
        axis, angle = turn.to_axis_angle()
        handedness = -1 if self._rig.matrix_world.is_negative else 1
        self._turn = np.array(self._to_model(axis).normalized()) * angle * handedness
        self._offset = self._earlier + self._to_model(offset)
        pose = self._solver.pose(self._offset, self._turn)
        self._pose = osteo.Pose(pose.rotations[None], pose.translations, pose.scales)
        for name in self._solver.translated:
            armature.lift_move(name, self._pose)
        channels = armature.by_frame([self._frame], self._pose, self._written, self._original)
        self.restore()
        keys.assign(self._rig, changed := channels[self._frame])
        self._changed = {key: self._original[key] for key in changed}

    def restore(self) -> None:
        keys.assign(self._rig, self._changed)

    def finish(self, context: Context) -> list[str]:
        """Keys what has changed, if auto-keying is on, and returns any warnings."""
        armature, stop = self._armature, self._solver.stopped_by
        keys.auto_key(context, self._rig, self._changed)
        mismatch = armature.first_mismatch(
            context, [self._frame], self._pose, self._written, step=False
        )
        if self._solver.is_reached and not self._turn.any():
            _finished.append(
                _Finished(self._settings, armature.matrices(), self._start, self._offset)
            )
        return list(filter(None, [stop and armature.stops_short(stop), mismatch]))

    def _to_model(self, vector: Vector) -> Vector:
        return self._rig.matrix_world.inverted_safe().to_3x3() @ vector


def _is_same(first: Doubles, second: Doubles) -> bool:
    return first.shape == second.shape and np.allclose(first, second, atol=1e-6)
