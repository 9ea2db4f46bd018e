"""A rig whose deforming bones follow controls, such as Rigify's, as the solvers see it.

The solvers pose the body of deforming bones, as they would a plain armature. The controls are then
fitted to that pose, and only they are written.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from bpy.types import Object
from mathutils import Matrix

import osteo
from osteo._host.arrays import Doubles
from osteo._host.control_fit import ControlFit
from osteo._host.control_trials import Bones, Trials, candidates
from osteo._host.controls import Controls
from osteo._host.rig_body import RigBody, body_of

from . import compat, constraints, control_list, keys
from .posed_armature import PosedArmature, Written, matrices_of
from .stand_in import StandIn

_KEPT_TRIALS = 8
# A warning names a bone that misses by more than this share of the body's size.
_MISS, _SOLVED_MISS = 0.004, 0.025

_trials: dict[object, Trials] = {}  # The latest trials, by all that they depend on.


def forget_trials() -> None:
    _trials.clear()


@contextmanager
def open_armature(
    rig: Object, bones: Collection[str] = (), *, alone: bool = False
) -> Iterator[PosedArmature]:
    """Gives a `ControlRig` if the rig has controls for its body, and otherwise its own bones.

    Args:
        rig: The armature object.
        bones: The bones that the user has chosen. If none bears on the body, it is not posed.
        alone: Whether only those bones and their ancestors will be posed. That needs no controls if
            they deform and nothing drives them.
    """
    armature = PosedArmature(rig)
    chosen = [rig.pose.bones[name] for name in bones]
    is_free = all(
        bone.bone.use_deform
        and not any(b.name in armature.driven for b in (bone, *bone.parent_recursive))
        for bone in chosen
    )
    if (alone and is_free) or (body := body_of(armature.skeleton, armature.driven)) is None:
        yield armature
        return
    if rig.data.pose_position == "REST":
        raise osteo.InputError(
            f'switch "{rig.name}" to Pose Position, so that its controls can be tried'
        )
    stand_in = StandIn(rig)
    try:
        controlled = ControlRig(armature, body, stand_in)
        yield controlled if not bones or any(map(controlled.bears_on, bones)) else armature
    finally:
        stand_in.remove()


@dataclass(frozen=True)
class _State:
    """The rig at one frame. `properties` has its switches and animated values, by path."""

    frame: int
    placement: Matrix
    properties: dict[str, Any]
    bases: Doubles
    matrices: Doubles | None  # There are none yet if the controls have been put at rest.


class ControlRig(PosedArmature):
    """Its joints are the deforming bones of the body, with one for each segment of a limb.

    Attributes:
        controls: The controls for the switches as they are now.
    """

    def __init__(self, whole: PosedArmature, body: RigBody, stand_in: StandIn) -> None:
        self.rig, self.skeleton = whole.rig, body.skeleton
        self.bones = [whole.bones[bone] for bone in body.bones]
        self._whole, self._body, self._stand_in = whole, body, stand_in
        self._switches = constraints.switches(self.rig)
        self._paths = [*self._switches, *_animated_properties(self.rig)]
        self._states: dict[int, _State] = {}
        self._fits: dict[object, ControlFit] = {}
        self._achieved: dict[int, Doubles] = {}
        self._found = self._find(self._read(0))
        self.controls = self._found[0][1]
        self._settable = set().union(*(controls.settable for _, controls in self._found))
        posable = self._settable.union(*(controls.held for _, controls in self._found))
        self.driven = {
            name: whole.driven.get(name, "its parent") + ", and no bone of the rig controls it"
            for joint, name in enumerate(self.skeleton.names)
            if joint not in posable
        }

    def matrices(self) -> Doubles:
        return self._body.frames(self._whole.matrices())

    def bears_on(self, bone: str) -> bool:
        return self.controls.stands_for(self._whole.skeleton.index(bone)) is not None

    def joint_of(self, bone: str) -> str:
        joint = self.controls.stands_for(self._whole.skeleton.index(bone))
        if joint is None:
            raise osteo.InputError(f'bone "{bone}" is no part of the body')
        return self.skeleton.names[joint]

    def joints_of(self, bone: str) -> list[str]:
        aimed = self.controls.aimed_by(self._whole.skeleton.index(bone))
        return [self.skeleton.names[joint] for joint in aimed] or [self.joint_of(bone)]

    def entries(self) -> list[tuple[str, str, str]]:
        """Returns the name of each control, the name of its joint, and its kind."""
        return [
            (self._whole.skeleton.names[own.bone], self.skeleton.names[own.joint], own.kind)
            for _, controls in self._found
            for own in controls.controls
        ]

    @cached_property
    def unmovable(self) -> set[str]:
        moved = {own.joint for own in self.controls.controls if own.kind == "BODY"}
        return {name for joint, name in enumerate(self.skeleton.names) if joint not in moved}

    def anchored(self) -> set[str]:
        return self.unmovable

    def standing_feet(self) -> list[str]:
        feet = {entry[1] for entry in self.entries() if entry[2] == "IK"}
        return [str(foot) for foot in self.natural.feet if foot in feet]

    def stiffness(self, names: Iterable[str], *, natural: bool) -> dict[str, Doubles]:
        own = super().stiffness(names, natural=natural)
        return {
            name: value if self.skeleton.index(name) in self._settable else np.ones(3)
            for name, value in own.items()
        }

    def snapshot(self, frame: int, written: Written) -> keys.Channels:
        self._states[frame] = self._read(frame)
        return keys.current(self.rig, self._channels_of(self._candidates))

    def rest_at(self, frames: Sequence[int]) -> None:
        """Makes `by_frame` set out from the rest pose of the controls at those frames."""
        for frame in frames:
            state = self._states[frame]
            bases = state.bases.copy()
            for trials, _ in self._found:
                bases[[*trials.turning, *trials.moving]] = np.eye(4)
            self._states[frame] = replace(state, bases=bases, matrices=None)

    def by_frame(
        self, frames: Sequence[int], poses: osteo.Pose, written: Written, near: keys.Channels
    ) -> dict[int, keys.Channels]:
        """Returns the channels of the controls that must change, for the joints in `written`."""
        states = [self._states[frame] for frame in frames]
        switched = {self._switching(state): state for state in states}
        standing = self._left_standing(written)
        if (key := (standing, *switched)) not in self._fits:
            found = (one for state in switched.values() for one in self._find(state))
            self._fits[key] = ControlFit([(trials, own.without(standing)) for trials, own in found])
        fit = self._fits[key]
        results, is_whole = [], states[0].matrices is None
        for state, wanted in zip(states, self.skeleton.joint_matrices(poses), strict=True):
            self._stand_in.set_up(state.frame, state.placement, state.properties)
            shown = (
                self._stand_in.evaluate_rest(state.bases)
                if state.matrices is None
                else state.matrices
            )
            bases, self._achieved[state.frame] = fit.solve(
                wanted, state.bases, shown, self._stand_in.evaluate
            )
            results.append(bases)
        before = [self._read(0).bases] if is_whole else [state.bases for state in states]
        turned, moved = fit.changed(np.array(before), np.array(results), every=is_whole)
        channels = self._whole.rotations(self._whole.skeleton.names[bone] for bone in turned)
        channels += [(self._whole.skeleton.names[bone], "location") for bone in moved]
        keyed, bones = {}, self.rig.pose.bones
        for frame, bases in zip(frames, results, strict=True):
            keyed[frame] = near = {
                (name, channel): keys.channel_value(
                    bones[name], channel, Matrix(bases[bone]), near[name, channel]
                )
                for (name, channel), bone in zip(channels, [*turned, *moved], strict=True)
            }
        return keyed

    def achieved(self, frames: Sequence[int], poses: osteo.Pose) -> osteo.Pose:
        return self.skeleton.pose_from_matrices([self._achieved[frame] for frame in frames])

    def in_bones(self, finding: osteo.Finding) -> osteo.Finding:
        return replace(finding, joints=self._body.bones[finding.joints])

    def _left_standing(self, written: Written) -> frozenset[int]:
        """Returns the joints of the legs on IK that a tool does not pose, whose feet stay put."""
        posed = {self.skeleton.index(name) for name, _ in written}
        feet, figure = set(map(self.skeleton.index, self.standing_feet())), self._body.figure
        tops = [
            leg.joints[0]
            for leg in figure.legs
            if leg.last in feet and posed.isdisjoint([*leg.joints, leg.last])
        ]
        return frozenset(np.flatnonzero(figure.build.below(tops)).tolist())

    def _mismatch(self, pose: osteo.Pose, written: Written, frame: int) -> str | None:
        misses = self._body.misses(self.skeleton.joint_matrices(pose), self.matrices())
        shares = np.zeros(len(misses))
        shares[list(self._settable)] = 1 / _SOLVED_MISS
        shares[[own.joint for own in self.controls.controls if own.kind in ("BODY", "IK")]] = (
            1 / _MISS
        )
        shares[list(self._left_standing(written))] = 0
        joint = int((misses * shares).argmax())
        if misses[joint] * shares[joint] <= self._body.size:
            return None
        distance = misses[joint] * self.rig.matrix_world.median_scale
        return (
            f'bone "{self.skeleton.names[joint]}" is {distance:.2g} from where it was solved at '
            f"frame {frame}. The rig's controls cannot make that pose, or they are listed wrongly"
        )

    @cached_property
    def _bones(self) -> Bones:
        bones, index = (
            self._whole.bones,
            {name: i for i, name in enumerate(self._whole.skeleton.names)},
        )
        dependents: list[set[int]] = [set() for _ in bones]
        for source, name in constraints.dependencies(self.rig):
            if source in index and name in index:
                dependents[index[source]].add(index[name])
        # Without Local Location, a bone moves along the axes of its parent.
        axes = [np.eye(3) if b.bone.use_local_location else b.bone.matrix.inverted() for b in bones]
        return Bones(
            # As in Blender's own IK, locks do not hold the rotation of a deforming bone.
            ~np.array([b.lock_rotation for b in bones]) | self._whole.skeleton.deform[:, None],
            ~np.array([[lock or b.bone.use_connect for lock in b.lock_location] for b in bones]),
            np.array(axes, float),
            dependents,
        )

    @cached_property
    def _edits(self) -> list[tuple[str, str, str]]:
        return control_list.load(self.rig)

    @cached_property
    def _candidates(self) -> list[int]:
        whole = self._whole
        shaped = np.array([bool(bone.custom_shape) for bone in whole.bones])
        listed = {whole.skeleton.index(name) for name, _, _ in self._edits}
        return sorted({*candidates(whole.skeleton, shaped, whole.driven), *listed})

    def _channels_of(self, bones: Iterable[int]) -> Written:
        names = [self._whole.skeleton.names[bone] for bone in bones]
        return [*self._whole.rotations(names), *((name, "location") for name in names)]

    def _read(self, frame: int) -> _State:
        rig, values = self.rig, {}
        for path in self._paths:
            try:
                value = rig.path_resolve(path)
            except ValueError:  # Blender keeps a curve or a driver whose property is gone.
                continue
            if isinstance(value, int | float):
                values[path] = value
        bases = matrices_of(rig.pose.bones, "matrix_basis")[self._whole.order]
        return _State(frame, rig.matrix_basis.copy(), values, bases, self._whole.matrices())

    def _switching(self, state: _State) -> tuple[float, ...]:
        """Returns what decides which controls work: each switch as off, on or in between."""
        values = (
            v for p, v in state.properties.items() if p in self._switches or ".constraints[" in p
        )
        return tuple(0.5 if 0 < value < 1 else value for value in values)

    def _find(self, state: _State) -> list[tuple[Trials, Controls]]:
        """Returns the controls for a state. A limb between FK and IK needs those of both."""
        found = [self._try(state)]
        tops = {limb.joints[0] for limb in self._body.figure.limbs}
        partial = {path for path, value in state.properties.items() if 0 < value < 1}
        if not tops <= found[0][1].settable and partial:
            ends = ({**state.properties, **dict.fromkeys(partial, end)} for end in (0.0, 1.0))
            found = [self._try(replace(state, properties=properties)) for properties in ends]
        return found

    def _try(self, state: _State) -> tuple[Trials, Controls]:
        bones, rig = self._bones, self.rig
        locks = bones.turns.tobytes(), bones.moves.tobytes(), bones.location_axes.tobytes()
        key = (
            self._body,
            *locks,
            *self._candidates,
            *constraints.outline(rig),
            self._switching(state),
        )
        if key not in _trials:
            self._stand_in.set_up(state.frame, state.placement, state.properties)
            trials = Trials(
                self._body, bones, self._candidates, state.bases, self._stand_in.evaluate
            )
            _trials[key] = trials
            if len(_trials) > _KEPT_TRIALS:
                del _trials[next(iter(_trials))]
        index = self._whole.skeleton.index
        edits: dict[int, Any] = {
            index(name): None if kind == "NEVER" else (self._body.nearest(index(bone)), kind)
            for name, bone, kind in self._edits
        }
        return _trials[key], Controls(_trials[key], edits)


def _animated_properties(rig: Object) -> list[str]:
    """Returns the data paths that the rig's actions animate in its pose, except for transforms."""
    if not (animation := rig.animation_data):
        return []
    actions = {animation.action, *(s.action for t in animation.nla_tracks for s in t.strips)}
    lists = (curves for action in filter(None, actions) for curves in compat.curve_lists(action))
    paths = dict.fromkeys(curve.data_path for curves in lists for curve in curves)
    return [path for path in paths if path.endswith('"]') or ".constraints[" in path]
