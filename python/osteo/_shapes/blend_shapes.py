"""Blend shapes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from osteo import _core
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles, Floats
from osteo._base.words import suggestion
from osteo._errors import InputError
from osteo._model.pose import Pose
from osteo._model.skeleton import Joint, Skeleton
from osteo._model.skinning import Method, Points, Skinning
from osteo._model.weights import Weights
from osteo._shapes.deltas import (
    Deltas,
    Sparse,
    concatenated,
    dense,
    sparse,
    without_noise,
    wrong_count_message,
)
from osteo._shapes.pose_space import PoseRule, read_pose_rule
from osteo._shapes.rules import Rules, read_inbetween

Values: TypeAlias = Mapping[str, ArrayLike] | ArrayLike


class BlendShapes:
    """Immutable blend shapes (morph targets): base vertices, and named sparse deltas.

    Args:
        vertices: (vertices, 3): the base. float32 is fastest, and gives float32.
        shapes: By name, (vertices, 3) deltas; or a tuple of vertex indices and their deltas.
        normals: (vertices, 3): the normals of the base.
        normal_deltas: By name, for the shapes that change normals: (vertices, 3) deltas, or a tuple
            of vertex indices and their deltas.
        inbetweens: By the name of an in-between, its main shape and a value between 0 and 1. When
            the main shape has that value, the in-between replaces it wholly.
        correctives: By the name of a corrective,
            the shapes whose values are multiplied to drive it.
        pose_correctives: By the name of a shape that follows a joint: the joint's name, and the
            `wxyz` rotation, as in a `Pose`, at which the shape is 1. It is 0 at rest and at the
            other rotations given for that joint.

    Raises:
        InputError: A shape is for another count of vertices, or a rule names no shape.
    """

    __module__ = "osteo"

    def __init__(
        self,
        vertices: ArrayLike,
        shapes: Mapping[str, Deltas],
        *,
        normals: ArrayLike | None = None,
        normal_deltas: Mapping[str, Deltas] | None = None,
        inbetweens: Mapping[str, tuple[str, float]] | None = None,
        correctives: Mapping[str, Sequence[str]] | None = None,
        pose_correctives: Mapping[str, tuple[str, ArrayLike]] | None = None,
    ) -> None:
        given = arrays.finite("vertices", vertices, ("vertices", 3))
        kind = np.float32 if given.dtype.type is np.float32 else np.float64
        self._vertices: Points = arrays.frozen(np.array(given, kind, order="C"))
        self._shapes = sparse("shapes", shapes, len(given))
        self._indices = {name: index for index, name in enumerate(self._shapes)}
        self._normals = None
        if normals is not None:
            rows = arrays.finite("normals", normals, (len(given), 3))
            self._normals = arrays.frozen(np.array(rows, np.float32, order="C"))
        normal_deltas = {} if normal_deltas is None else normal_deltas
        self._normal_deltas = sparse("normal_deltas", normal_deltas, len(given))
        if self._normal_deltas and normals is None:
            raise InputError("normal_deltas need normals")
        for name in self._normal_deltas:
            self.index(name)
        self._rules = Rules(self.index, inbetweens, correctives, pose_correctives)

    @property
    def vertices(self) -> Points:
        """The positions of the base: (vertices, 3), read-only."""
        return self._vertices

    @property
    def names(self) -> tuple[str, ...]:
        """The names of all the shapes, in order."""
        return tuple(self._shapes)

    @property
    def inbetweens(self) -> Mapping[str, tuple[str, float]]:
        """By the name of each in-between: its main shape, and the value at which it is whole."""
        return MappingProxyType(self._rules.inbetweens)

    @property
    def correctives(self) -> Mapping[str, tuple[str, ...]]:
        """By the name of each corrective: the shapes whose values are multiplied to drive it."""
        return MappingProxyType(self._rules.correctives)

    @property
    def pose_correctives(self) -> Mapping[str, PoseRule]:
        """By the name of each shape that follows a joint: the joint's name, and its rotation."""
        return MappingProxyType(self._rules.pose_correctives)

    def index(self, name: str) -> int:
        """Returns the index in `names` of the shape called `name`.

        Raises:
            InputError: No shape has that name. The message suggests the closest name.
        """
        if expect.text("name", name) not in self._indices:
            raise InputError(f"there is no shape named {name!r}{suggestion(name, self._shapes)}")
        return self._indices[name]

    def deltas(self, name: str) -> Floats:
        """Returns the deltas of the shape called `name`, as a new (vertices, 3) array."""
        self.index(name)
        return dense(self._shapes[name], len(self._vertices))

    def amounts(
        self, values: Values, *, pose: Pose | None = None, skeleton: Skeleton | None = None
    ) -> Doubles:
        """Applies the in-betweens, correctives and pose correctives to the values of the shapes.

        Args:
            values: By shape name, with 0 for a shape that is left out; or an array of shape (...,
                shapes). Arrays in a mapping, as for the frames of a clip, broadcast together.
            pose: The pose, or a batch of them, that pose correctives follow. Default: rest.
            skeleton: The skeleton that names the pose's joints; given together with `pose`.

        Returns:
            (..., shapes): the factor by which each shape's deltas are added to the base.
        """
        amounts = self._rules.apply(self._as_array(values))
        turns = self._rules.joint_rotations(pose, skeleton)
        if pose is None:
            return amounts
        batch = arrays.broadcast(values=amounts.shape[:-1], pose=pose.rotations.shape[:-2])
        spread = np.broadcast_to(amounts, (*batch, len(self))).copy()
        return self._rules.add_pose_correctives(spread, turns)

    @overload
    def evaluate(
        self,
        values: Values,
        weights: Weights | None = None,
        matrices: ArrayLike | None = None,
        *,
        pose: Pose | None = None,
        skeleton: Skeleton | None = None,
        method: Method = "linear",
        normals: Literal[False] = False,
    ) -> Points: ...
    @overload
    def evaluate(
        self,
        values: Values,
        weights: Weights | None = None,
        matrices: ArrayLike | None = None,
        *,
        pose: Pose | None = None,
        skeleton: Skeleton | None = None,
        method: Method = "linear",
        normals: Literal[True],
    ) -> tuple[Points, Floats]: ...
    def evaluate(
        self,
        values: Values,
        weights: Weights | None = None,
        matrices: ArrayLike | None = None,
        *,
        pose: Pose | None = None,
        skeleton: Skeleton | None = None,
        method: Method = "linear",
        normals: bool = False,
    ) -> Points | tuple[Points, Floats]:
        """Adds the shapes to the base, and optionally skins the sum in the same pass.

        Args:
            values: By shape name, with 0 for a shape that is left out; or an array of shape (...,
                shapes). Arrays in a mapping, as for the frames of a clip, broadcast together.
                Values may lie outside 0 to 1.
            weights: Skin weights for the vertices. Without them, nothing is skinned.
            matrices: (..., joints, 4, 4), from `Skeleton.skinning_matrices`; given together with
                `weights`. Their leading axes broadcast with those of `values`.
            pose: The pose, or a batch of them, that pose correctives follow. Default: rest.
            skeleton: The skeleton that names the pose's joints; given together with `pose`.
            method: The kind of skinning: "linear" or "dual_quaternion".
            normals: Whether to return normals too.

        Returns:
            (..., vertices, 3) positions; with `normals`, those and float32 normals of length 1.
        """
        self._check_request(weights, matrices, normals)
        amounts = self.amounts(values, pose=pose, skeleton=skeleton)
        skinning = Skinning(
            self._vertices,
            weights,
            matrices,
            method,
            self._normals if normals else None,
            amounts.shape[:-1],
        )
        spread = np.broadcast_to(amounts, (*skinning.batch, len(self))).reshape(
            math.prod(skinning.batch), len(self)
        )
        _core.morph(
            self._packed,
            self._packed_normals if normals else None,
            np.ascontiguousarray(spread),
            skinning.arguments,
        )
        return skinning.result()

    def with_shape(
        self,
        name: str,
        positions: ArrayLike,
        *,
        inbetween: tuple[str, float] | None = None,
        corrective: Sequence[str] = (),
        joint: Joint | None = None,
        pose: Pose | None = None,
        skeleton: Skeleton | None = None,
    ) -> BlendShapes:
        """Returns a copy with one shape added or replaced, made from target positions.

        Args:
            name: The shape's name. A shape that is replaced keeps its rule,
                unless it is given another.
            positions: (vertices, 3): where the vertices should be, such as a sculpt or the result
                of a `BiharmonicDeformer`.
            inbetween: Makes the shape an in-between: the main shape, and the value of the main
                shape that should give `positions`.
            corrective: Makes the shape a corrective:
                the shapes that, all at 1, should give `positions`.
            joint: Makes the shape a pose corrective: the joint, by index or name, whose rotation in
                `pose` should give `positions`. Default: the joint of the shape that is replaced.
            pose: The one pose that `positions` are for. They are still given before skinning, as
                `unskin` returns them. What other pose correctives add there is allowed for.
            skeleton: The skeleton that names the pose's joints; given together with `pose`.
        """
        name, corrective = expect.text("name", name), expect.names("corrective", corrective)
        inbetween = None if inbetween is None else read_inbetween("inbetween", inbetween)
        target = arrays.finite("positions", positions, ("vertices", 3))
        if len(target) != len(self._vertices):
            raise InputError(
                wrong_count_message(f"the shape {name!r}", len(target), len(self._vertices))
            )
        self._rules.joint_rotations(pose, skeleton)
        if pose is not None and pose.rotations.ndim != 2:
            raise InputError("pose must be one pose, not a batch")
        if not inbetween and not corrective and joint is None:
            inbetween, corrective = self.inbetweens.get(name), self.correctives.get(name, ())
            follows = self.pose_correctives.get(name)
            if follows and pose is not None:
                follows = self._pose_rule(name, follows[0], pose, skeleton)
        else:
            follows = None if joint is None else self._pose_rule(name, joint, pose, skeleton)
        rules: dict[str, Any] = {
            "inbetweens": {name: inbetween} if inbetween else {},
            "correctives": {name: corrective} if corrective else {},
            "pose_correctives": {name: follows} if follows else {},
        }
        # A new pose changes the amounts of the joint's other shapes, so the new rules give them.
        draft = self._changed({name: ([], [])}, {}, **rules)
        turns = draft._rules.joint_rotations(pose, skeleton)
        if follows and pose is None:
            turns = {follows[0]: np.array(follows[1])}
        amounts = np.zeros(len(draft))
        amounts[: len(self)] = self._rules.apply(np.isin(self.names, corrective).astype(float))
        amounts[own := draft.index(name)] = 0
        draft._rules.add_pose_correctives(amounts, turns)
        base = self.vertices.astype(float)
        for index in np.flatnonzero(amounts):
            vertices, deltas = draft._shapes[draft.names[index]]
            base[vertices] += amounts[index] * deltas
        moves = without_noise(target - base, target) / (amounts[own] if follows else 1)
        return self._changed({name: moves}, {}, **rules)

    def without(self, *names: str) -> BlendShapes:
        """Returns a copy without the named shapes, their in-betweens and their correctives."""
        gone = {self.names[self.index(name)] for name in expect.names("names", names)}
        gone |= {name for name, (main, _) in self.inbetweens.items() if main in gone}
        gone |= {name for name, drivers in self.correctives.items() if gone.intersection(drivers)}
        return self._changed({}, {}, gone=gone)

    def split(self, name: str, *, falloff: float, mirror: str | ArrayLike = "x") -> BlendShapes:
        """Returns a copy with the two halves of a shape added: `name` + "Left" and + "Right".

        The halves add up to the shape, which is kept. A corrective of either kind keeps its rule,
        and its halves get none, so that it is not applied twice.

        Args:
            name: The shape to split. Its in-betweens are split with it.
            falloff: The width of the band in which one half fades into the other,
                in the mesh's units.
            mirror: "x", "y" or "z" for the plane across that axis through the origin, or a point
                and a normal. The plane's positive side is the left.
        """
        self.index(name)
        (point, normal), width = (
            arrays.plane("mirror", mirror),
            arrays.number("falloff", falloff, 0),
        )
        with np.errstate(over="ignore"):
            t = np.clip(0.5 + (self._vertices - point) @ normal / max(width, 1e-300), 0, 1)
        left = (t * t * (3 - 2 * t))[:, None]

        masks = {"Left": left, "Right": 1 - left}
        inbetween_values = {n: at for n, (main, at) in self.inbetweens.items() if main == name}

        def halves(table: Mapping[str, Sparse]) -> dict[str, Deltas]:
            return {
                whole + side: mask * dense(table[whole], len(t))
                for whole in (name, *inbetween_values)
                if whole in table
                for side, mask in masks.items()
            }

        rules = {
            n + side: (name + side, at) for n, at in inbetween_values.items() for side in masks
        }
        return self._changed(halves(self._shapes), halves(self._normal_deltas), inbetweens=rules)

    def __len__(self) -> int:
        return len(self._shapes)

    def __repr__(self) -> str:
        return f"<osteo.BlendShapes: {len(self)} shapes on {len(self._vertices)} vertices>"

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if not key.startswith("_packed")}

    def _check_request(
        self, weights: Weights | None, matrices: ArrayLike | None, normals: bool
    ) -> None:
        """Checks that the skinning and the normals that a call asks for can be given."""
        if expect.flag("normals", normals) and self._normals is None:
            raise InputError("these shapes were made without normals")
        if (weights is None) != (matrices is None):
            raise InputError("give both weights and matrices, or neither")

    def _as_array(self, values: Values) -> Doubles:
        """Checks values in either form, and returns them as a new (..., shapes) array."""
        if not isinstance(values, Mapping):
            return arrays.finite("values", values, (..., len(self))).astype(float)
        columns = list(map(self.index, expect.by_name("values", values, "numbers")))
        if all(isinstance(value, int | float) for value in values.values()):
            given = np.array(list(values.values()), float)
        else:
            each = [arrays.numbers(f"values[{k!r}]", v, (...,)) for k, v in values.items()]
            try:
                given = np.stack(np.broadcast_arrays(*each), axis=-1)
            except ValueError:
                raise InputError("the values are for different counts of frames") from None
        if not (finite := np.abs(given) <= 1e30).all():
            raise InputError(f"values[{list(values)[np.nonzero(~finite)[-1][0]]!r}] is not finite")
        amounts = np.zeros((*given.shape[:-1], len(self)))
        amounts[..., columns] = given
        return amounts

    def _pose_rule(
        self, name: str, joint: Joint, pose: Pose | None, skeleton: Skeleton | None
    ) -> PoseRule:
        """Returns the rule that makes the shape `name` whole at the joint's rotation in `pose`."""
        if pose is None or skeleton is None:
            raise InputError("joint needs the pose and the skeleton")
        index = skeleton._index("joint", joint)
        skeleton.index(skeleton.names[index])  # A rule cannot use a name that two joints share.
        return read_pose_rule(f"the shape {name!r}", (skeleton.names[index], pose.rotations[index]))

    def _changed(
        self,
        shapes: Mapping[str, Deltas],
        normal_deltas: Mapping[str, Deltas],
        *,
        gone: Iterable[str] = (),
        inbetweens: Mapping[str, tuple[str, float]] | None = None,
        correctives: Mapping[str, Sequence[str]] | None = None,
        pose_correctives: Mapping[str, PoseRule] | None = None,
    ) -> BlendShapes:
        def kept(table: Mapping[str, Any], replaced: Iterable[str]) -> dict[str, Any]:
            out = {*gone, *replaced}
            return {name: value for name, value in table.items() if name not in out}

        return BlendShapes(
            self._vertices,
            kept(self._shapes, ()) | dict(shapes),
            normals=self._normals,
            normal_deltas=kept(self._normal_deltas, shapes) | dict(normal_deltas),
            inbetweens=kept(self.inbetweens, shapes) | dict(inbetweens or {}),
            correctives=kept(self.correctives, shapes) | dict(correctives or {}),
            pose_correctives=kept(self.pose_correctives, shapes) | dict(pose_correctives or {}),
        )

    @cached_property
    def _packed(self) -> object:
        return _core.build_shapes(len(self._vertices), *concatenated(self._shapes, self.names))

    @cached_property
    def _packed_normals(self) -> object:
        return _core.build_shapes(
            len(self._vertices), *concatenated(self._normal_deltas, self.names)
        )
