"""A skeleton's rest pose, and forward kinematics."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from osteo import _core
from osteo._base import arrays, expect
from osteo._base.arrays import Bools, Doubles, Indices
from osteo._base.report import Finding, Report
from osteo._base.words import suggestion
from osteo._errors import InputError
from osteo._model.pose import Pose

if TYPE_CHECKING:
    from osteo._core import SkeletonArrays

Joint: TypeAlias = int | str
Space: TypeAlias = Literal["local", "model", "world"]
# The keys are `Joint`s, typed as `Any` so that a dictionary of only names or only indices passes.
ByJoint: TypeAlias = Mapping[Any, ArrayLike]


class Skeleton:
    """A hierarchy of joints in their rest pose, in model space and in any order.

    It keeps copies of its arguments, and cannot be changed. Its arrays are read-only.

    Args:
        heads: (joints, 3): where each joint is.
        parents: For each joint its parent, or -1 (or `None`) for a root.
        names: Default: "joint_0" and so on.
        tails: (joints, 3): where each bone ends. Default: guessed from the children.
        orientations: (joints, 4): each joint's frame, which need not aim at its tail. Default:
            Blender's roll 0 if `tails` are given, else the identity.
        scales: (joints, 3): the scale of each joint's frame. Default: 1.
        deform: For each joint, whether it may be given weight. Default: all.

    Raises:
        InputError: A shape is wrong, a number is not finite, or the parents form a cycle.
    """

    __module__ = "osteo"

    def __init__(
        self,
        heads: ArrayLike,
        parents: ArrayLike | Sequence[Joint | None],
        *,
        names: Sequence[str] | None = None,
        tails: ArrayLike | None = None,
        orientations: ArrayLike | None = None,
        scales: ArrayLike | None = None,
        deform: ArrayLike | None = None,
    ) -> None:
        points = arrays.doubles("heads", heads, ("joints", 3)).copy()
        count = len(points)
        self._names, self._report = _names(names, count), Report()
        # By the name of a bone of VRM 1.0's humanoid: the joint that a file declares to be it.
        self._humanoid: Mapping[str, int] = {}
        # A VRM's nodes are saved in this T-pose, which need not be the bind pose.
        self._t_pose: Pose | None = None
        self._indices: dict[str, list[int]] = {}
        for index, name in enumerate(self._names):
            self._indices.setdefault(name, []).append(index)

        def rows(name: str, value: ArrayLike | None, default: Sequence[float]) -> Doubles:
            if value is None:
                return np.tile(np.array(default, float), (count, 1))
            return arrays.doubles(name, value, (count, len(default))).copy()

        self._arrays: SkeletonArrays = (
            self._parent_indices(parents),
            points,
            rows("tails", tails, (0, 0, 0)),
            rows("orientations", orientations, (1, 0, 0, 0)),
            rows("scales", scales, (1, 1, 1)),
            _deform_flags(deform, count),
            tails is None,
        )
        _core.check_skeleton(self._arrays)
        if tails is None:
            _core.guess_tails(self._arrays, self.tails)
        elif orientations is None:
            _core.aim_at_tails(self._arrays, self.orientations)
        self.orientations[:] /= np.linalg.norm(self.orientations, axis=1, keepdims=True)
        for array in self._arrays[:-1]:
            arrays.frozen(array)

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each joint."""
        return self._names

    @property
    def parents(self) -> Indices:
        """The (joints,) index of each joint's parent, or -1 for a root."""
        return self._arrays[0]

    @property
    def heads(self) -> Doubles:
        """The (joints, 3) rest position of each joint, in model space."""
        return self._arrays[1]

    @property
    def tails(self) -> Doubles:
        """The (joints, 3) end of each bone at rest, in model space: as given, or guessed."""
        return self._arrays[2]

    @property
    def orientations(self) -> Doubles:
        """The (joints, 4) `wxyz` rotation of each joint's frame at rest, in model space."""
        return self._arrays[3]

    @property
    def scales(self) -> Doubles:
        """The (joints, 3) scale of each joint's frame at rest."""
        return self._arrays[4]

    @property
    def deform(self) -> Bools:
        """The (joints,) mask of the joints that may be given weight."""
        return self._arrays[5]

    @property
    def report(self) -> Report:
        """What `place_skeleton` or `fit_skeleton` guessed or doubts. Otherwise it is empty."""
        return self._report

    def _reporting(self, findings: Sequence[Finding]) -> Skeleton:
        """Sets the report of a skeleton that has just been made, and returns the skeleton."""
        self._report = Report(tuple(sorted(findings, key=lambda one: one.severity == "note")))
        return self

    def _declaring(self, humanoid: Mapping[str, int], t_pose: Pose | None = None) -> Skeleton:
        """Sets the humanoid of a skeleton that has just been made, and returns the skeleton."""
        self._humanoid, self._t_pose = dict(humanoid), t_pose
        return self

    @property
    def _tails_are_guessed(self) -> bool:
        return self._arrays[6]

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"<osteo.Skeleton: {len(self)} joints, {self.deform.sum()} deforming>"

    def index(self, joint: Joint) -> int:
        """Returns the index of a joint that is given by index or by name.

        Raises:
            InputError: There is no such joint, or several have that name.
        """
        if isinstance(index := expect.joint("joint", joint), str):
            return self._index_of_name(index)
        if not 0 <= index < len(self):
            raise InputError(f"there is no joint {index}: the skeleton has {len(self)}")
        return index

    def below(self, joint: Joint) -> Bools:
        """Returns a (joints,) mask of `joint`, given by index or name, and its descendants."""
        mask: Bools = np.arange(len(self)) == self.index(joint)
        count = 0
        while count < (count := int(mask.sum())):
            mask |= mask[self.parents] & (self.parents >= 0)
        return mask

    def with_deform(self, deform: ArrayLike) -> Skeleton:
        """Returns a copy of the skeleton with `deform` as its (joints,) mask of deforming joints.

        Tails that were guessed are guessed again.
        """
        return Skeleton(
            self.heads,
            self.parents,
            names=self.names,
            tails=None if self._tails_are_guessed else self.tails,
            orientations=self.orientations,
            scales=self.scales,
            deform=deform,
        )._declaring(self._humanoid, self._t_pose)

    def pose(
        self,
        rotations: ByJoint | None = None,
        *,
        translations: ByJoint | None = None,
        scales: ByJoint | None = None,
    ) -> Pose:
        """Returns a pose that is at rest but for the joints given: `pose({"head": quaternion})`.

        Args:
            rotations: By joint's index or name, a `wxyz` quaternion in that joint's own frame.
            translations: By joint's index or name, a 3-vector in that joint's own frame.
            scales: By joint's index or name, three scale factors.
        """
        pose = Pose(np.tile([1.0, 0, 0, 0], (len(self), 1)))
        changes = {"rotations": rotations, "translations": translations, "scales": scales}
        for name, values in changes.items():
            if not isinstance(values, Mapping | None):
                raise InputError(f"{name} must map joints to values; for arrays use osteo.Pose")
            array = getattr(pose, name)
            for joint, value in (values or {}).items():
                row = arrays.doubles(f"{name}[{joint!r}]", value, array.shape[1:])
                array[self._index(name, joint)] = row
        return pose

    def joint_matrices(
        self,
        pose: Pose | None = None,
        *,
        space: Space = "model",
        model_to_world: ArrayLike | None = None,
    ) -> Doubles:
        """Returns (..., joints, 4, 4) matrices from each posed joint's frame to `space`.

        This is forward kinematics.

        Args:
            pose: One pose or a batch of them. Default: rest.
            space: "model", "world", or "local": the parent's frame, or for a root model space.
            model_to_world: (4, 4): where the model stands. For "world" alone, which needs it.
        """
        placement = _checked_model_to_world(space, model_to_world)
        matrices = self._matrices(
            pose, _core.SPACE_LOCAL if space == "local" else _core.SPACE_MODEL
        )
        return matrices if placement is None else placement @ matrices

    def skinning_matrices(self, pose: Pose | None = None) -> Doubles:
        """Returns the (..., joints, 4, 4) matrices that `osteo.skin` takes for `pose`.

        Each is the joint's posed matrix times its inverse rest matrix, in model space. With no
        pose, they are identities.
        """
        return self._matrices(pose, _core.SPACE_SKINNING)

    def pose_from_matrices(
        self,
        matrices: ArrayLike,
        *,
        space: Space = "model",
        model_to_world: ArrayLike | None = None,
    ) -> Pose:
        """Returns the pose whose `joint_matrices` are given, without any shear in them.

        Args:
            matrices: (..., joints, 4, 4), from each joint's own frame to `space`.
            space: "model", "world", or "local": the parent's frame, or for a root model space.
            model_to_world: (4, 4): where the model stands. For "world" alone, which needs it.
        """
        given = arrays.doubles("matrices", matrices, (..., len(self), 4, 4))
        placement = _checked_model_to_world(space, model_to_world)
        if placement is not None:
            try:
                given = np.linalg.inv(placement) @ given
            except np.linalg.LinAlgError:
                raise InputError("model_to_world has no inverse") from None
        pose = Pose(np.zeros((*given.shape[:-2], 4)))
        code = _core.SPACE_LOCAL if space == "local" else _core.SPACE_MODEL
        _core.poses_from_matrices(self._arrays, code, *_flattened(pose, given))
        return pose

    def _matrices(self, pose: Pose | None, space: int) -> Doubles:
        pose = self.pose() if pose is None else expect.instance("pose", pose, Pose)
        shape = pose.rotations.shape[:-1]
        if shape[-1] != len(self):
            raise InputError(f"pose is for {shape[-1]} joints, but the skeleton has {len(self)}")
        matrices = np.empty((*shape, 4, 4))
        _core.matrices_from_poses(self._arrays, space, *_flattened(pose, matrices))
        return matrices

    def _index(self, argument: str, joint: Joint) -> int:
        """Returns the joint's index, or raises an `InputError` that names `argument`."""
        expect.joint(argument, joint)
        try:
            return self.index(joint)
        except InputError as error:
            raise InputError(f"{argument}: {error}") from None

    def _index_of_name(self, name: str) -> int:
        found = self._indices.get(name, [])
        if len(found) > 1:
            raise InputError(f"joints {found} are all named {name!r}; give one by index")
        if not found:
            raise InputError(f"there is no joint named {name!r}{suggestion(name, self._names)}")
        return found[0]

    def _parent_indices(self, parents: Any) -> Indices:
        if isinstance(parents, list | tuple):
            parents = [
                self.index(parent) if isinstance(parent, str) else -1 if parent is None else parent
                for parent in parents
            ]
        return arrays.indices("parents", parents, (len(self),)).copy()


def _names(names: Sequence[str] | None, count: int) -> tuple[str, ...]:
    if names is None:
        return tuple(f"joint_{index}" for index in range(count))
    if isinstance(names, str) or not np.iterable(names) or len(names := list(names)) != count:
        raise InputError(f"names must be a sequence of {count} strings, one for each joint")
    return tuple(map(str, names))


def _deform_flags(deform: ArrayLike | None, count: int) -> Bools:
    if deform is None:
        return np.ones(count, bool)
    flags = arrays.numbers("deform", deform, (count,))
    if wrong := np.flatnonzero((flags != 0) & (flags != 1)).tolist():
        raise InputError(f"deform[{wrong[0]}] is {flags[wrong[0]]}; give True or False per joint")
    return flags.astype(bool)


def _checked_model_to_world(space: Space, model_to_world: ArrayLike | None) -> Doubles | None:
    expect.one_of("space", space, ("local", "model", "world"))
    if (space == "world") != (model_to_world is not None):
        raise InputError("model_to_world must be given with space='world', and only then")
    if model_to_world is None:
        return None
    matrix = arrays.doubles("model_to_world", model_to_world, (4, 4))
    if not np.isfinite(matrix).all():
        raise InputError("model_to_world holds NaN or infinity; every number must be finite")
    return matrix


def _flattened(pose: Pose, matrices: Doubles) -> list[Doubles]:
    """Returns views of the pose's three arrays and the matrices, each with one leading axis."""
    count = math.prod(pose.rotations.shape[:-2])
    parts = [part.reshape(count, *part.shape[-2:]) for part in pose._parts]
    return [*parts, matrices.reshape(count, *matrices.shape[-3:])]


def parents_first(parents: Sequence[int]) -> list[int]:
    """Returns the joints in depth-first preorder, so that parents come before children."""
    children: dict[int, list[int]] = {}
    for joint, parent in enumerate(parents):
        children.setdefault(parent, []).append(joint)
    order, stack = [], children.get(-1, [])[::-1]
    while stack:
        order.append(stack.pop())
        stack += children.get(order[-1], [])[::-1]
    return order


def with_parents(skeleton: Skeleton, parents: Sequence[int] | Indices) -> Skeleton:
    """Returns the skeleton with other parents, or the very same object if they are its own."""
    if np.array_equal(parents, skeleton.parents):
        return skeleton
    return Skeleton(
        skeleton.heads,
        parents,
        names=skeleton.names,
        tails=skeleton.tails,
        orientations=skeleton.orientations,
        scales=skeleton.scales,
        deform=skeleton.deform,
    )


def ancestry(parents: Sequence[int] | Indices, joint: int) -> list[int]:
    """Returns the joint and its ancestors, nearest first."""
    joints = [joint]
    while (parent := int(parents[joints[-1]])) >= 0:
        joints.append(parent)
    return joints
