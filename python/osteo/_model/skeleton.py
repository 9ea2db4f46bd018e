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
from osteo._base.words import suggestion
from osteo._errors import InputError
from osteo._model.pose import Pose

if TYPE_CHECKING:
    from osteo._core import SkeletonArrays

Joint: TypeAlias = int | str
Space: TypeAlias = Literal["local", "model", "world"]
# Keys are joints. `Any` lets a dictionary keyed by only one kind of joint through.
ByJoint: TypeAlias = Mapping[Any, ArrayLike]


class Skeleton:
    """Joints in their rest pose, in model space and in any order.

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
        self._names = _names(names, count)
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
            _flags(deform, count),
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
        """One for each joint."""
        return self._names

    @property
    def parents(self) -> Indices:
        """(joints,), with -1 for a root."""
        return self._arrays[0]

    @property
    def heads(self) -> Doubles:
        """(joints, 3)."""
        return self._arrays[1]

    @property
    def tails(self) -> Doubles:
        """(joints, 3), as given or as guessed."""
        return self._arrays[2]

    @property
    def orientations(self) -> Doubles:
        """(joints, 4)."""
        return self._arrays[3]

    @property
    def scales(self) -> Doubles:
        """(joints, 3)."""
        return self._arrays[4]

    @property
    def deform(self) -> Bools:
        """(joints,)."""
        return self._arrays[5]

    @property
    def _tails_are_guessed(self) -> bool:
        return self._arrays[6]

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"<osteo.Skeleton: {len(self)} joints, {self.deform.sum()} deforming>"

    def index(self, joint: Joint) -> int:
        """The index of a joint that is given by index or by name.

        Raises:
            InputError: There is no such joint, or several have that name.
        """
        if isinstance(index := expect.joint("joint", joint), str):
            return self._index_of_name(index)
        if not 0 <= index < len(self):
            raise InputError(f"there is no joint {index}: the skeleton has {len(self)}")
        return index

    def below(self, joint: Joint) -> Bools:
        """(joints,): which are that joint, or hang from it."""
        mask: Bools = np.arange(len(self)) == self.index(joint)
        count = 0
        while count < (count := int(mask.sum())):
            mask |= mask[self.parents] & (self.parents >= 0)
        return mask

    def with_deform(self, deform: ArrayLike) -> Skeleton:
        """The same skeleton with other joints deforming. Guessed tails are guessed again."""
        return Skeleton(
            self.heads,
            self.parents,
            names=self.names,
            tails=None if self._tails_are_guessed else self.tails,
            orientations=self.orientations,
            scales=self.scales,
            deform=deform,
        )

    def pose(
        self,
        rotations: ByJoint | None = None,
        *,
        translations: ByJoint | None = None,
        scales: ByJoint | None = None,
    ) -> Pose:
        """The rest pose, but for the joints named: `skeleton.pose({"head": quaternion})`."""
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
        """Forward kinematics: (..., joints, 4, 4), from each joint's own frame to `space`.

        Args:
            pose: Default: rest.
            space: "local" is the frame of the joint's parent, or for a root model space.
            model_to_world: (4, 4): where the model stands. For "world" alone, which needs it.
        """
        placement = _placement(space, model_to_world)
        matrices = self._matrices(
            pose, _core.SPACE_LOCAL if space == "local" else _core.SPACE_MODEL
        )
        return matrices if placement is None else placement @ matrices

    def skinning_matrices(self, pose: Pose | None = None) -> Doubles:
        """(..., joints, 4, 4) for `osteo.skin`: posed times inverse rest, in model space."""
        return self._matrices(pose, _core.SPACE_SKINNING)

    def pose_from_matrices(
        self,
        matrices: ArrayLike,
        *,
        space: Space = "model",
        model_to_world: ArrayLike | None = None,
    ) -> Pose:
        """The inverse of `joint_matrices`. Shear, which a pose cannot hold, is lost."""
        given = arrays.doubles("matrices", matrices, (..., len(self), 4, 4))
        placement = _placement(space, model_to_world)
        if placement is not None:
            try:
                given = np.linalg.inv(placement) @ given
            except np.linalg.LinAlgError:
                raise InputError("model_to_world has no inverse") from None
        pose = Pose(np.zeros((*given.shape[:-2], 4)))
        code = _core.SPACE_LOCAL if space == "local" else _core.SPACE_MODEL
        _core.poses_from_matrices(self._arrays, code, *_flat(pose, given))
        return pose

    def _matrices(self, pose: Pose | None, space: int) -> Doubles:
        pose = self.pose() if pose is None else expect.instance("pose", pose, Pose)
        shape = pose.rotations.shape[:-1]
        if shape[-1] != len(self):
            raise InputError(f"pose is for {shape[-1]} joints, but the skeleton has {len(self)}")
        matrices = np.empty((*shape, 4, 4))
        _core.matrices_from_poses(self._arrays, space, *_flat(pose, matrices))
        return matrices

    def _index(self, argument: str, joint: Joint) -> int:
        """`index`, with the argument named in an error."""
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


def _flags(deform: ArrayLike | None, count: int) -> Bools:
    if deform is None:
        return np.ones(count, bool)
    flags = arrays.numbers("deform", deform, (count,))
    if wrong := np.flatnonzero((flags != 0) & (flags != 1)).tolist():
        raise InputError(f"deform[{wrong[0]}] is {flags[wrong[0]]}; give True or False per joint")
    return flags.astype(bool)


def _placement(space: Space, model_to_world: ArrayLike | None) -> Doubles | None:
    expect.one_of("space", space, ("local", "model", "world"))
    if (space == "world") != (model_to_world is not None):
        raise InputError("model_to_world must be given with space='world', and only then")
    if model_to_world is None:
        return None
    matrix = arrays.doubles("model_to_world", model_to_world, (4, 4))
    if not np.isfinite(matrix).all():
        raise InputError("model_to_world holds NaN or infinity; every number must be finite")
    return matrix


def _flat(pose: Pose, matrices: Doubles) -> list[Doubles]:
    """Views with one leading axis, in the order that the core takes them."""
    count = math.prod(pose.rotations.shape[:-2])
    parts = [part.reshape(count, *part.shape[-2:]) for part in pose._parts]
    return [*parts, matrices.reshape(count, *matrices.shape[-3:])]


def parents_first(parents: Sequence[int]) -> list[int]:
    """Depth first."""
    children: dict[int, list[int]] = {}
    for joint, parent in enumerate(parents):
        children.setdefault(parent, []).append(joint)
    order, waiting = [], children.get(-1, [])[::-1]
    while waiting:
        order.append(waiting.pop())
        waiting += children.get(order[-1], [])[::-1]
    return order
