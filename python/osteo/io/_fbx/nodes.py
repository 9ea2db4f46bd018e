"""The models of an FBX file, and the local matrices that their properties give.

A model's matrix is T Roff Rp Rpre R Rpost^-1 Rp^-1 Soff Sp S Sp^-1, for its translation, rotation
and scale, their offsets and pivots, and its pre- and post-rotation. Its `InheritType` then says how
its parent's scale reaches it.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from osteo import rotations
from osteo._base.arrays import Doubles
from osteo._errors import InputError
from osteo.io._fbx.scene import Element, Scene

MAX_MODELS, MAX_GENERATIONS = 50_000, 1_000
PROPERTIES = ("Lcl Translation", "Lcl Rotation", "Lcl Scaling")
NOTICEABLE_SHEAR = 1e-3
_ORDERS = dict(enumerate(("XYZ", "XZY", "YZX", "YXZ", "ZXY", "ZYX")))
# These are the values of `InheritType`, which says how a parent's scale acts on a model.
_OWN_AXES = 0  # RrSs: it acts along the model's own axes, as in 3ds Max.
_PARENT_AXES = 1  # RSrs: it acts along the parent's axes, as in glTF.
_NOT_AT_ALL = 2  # Rrs: it is cancelled, as by Maya's segment scale compensate.


class Channels(NamedTuple):
    """The (..., 3) values of a model's `PROPERTIES`. The rotation is in degrees."""

    translation: Doubles
    rotation: Doubles
    scale: Doubles


class Node:
    """A model. `parent` is an index into `Nodes.all`, or -1."""

    def __init__(self, element: Element, parent: int) -> None:
        self.element, self.parent = element, parent
        self.saved = Channels(*map(element.vector, PROPERTIES, (0, 0, 1)))
        self.inherit_type = element.number("InheritType", _PARENT_AXES)
        self.order: Any = "XYZ"
        self._before = self._after = np.eye(3)
        if element.number("RotationActive", 0):
            self.order = _ORDERS.get(int(element.number("RotationOrder", 0)), "XYZ")
            self._before = _turn(element.vector("PreRotation", 0))
            self._after = _turn(element.vector("PostRotation", 0)).T
        rotation_pivot = element.vector("RotationPivot", 0)
        self._scale_pivot = element.vector("ScalingPivot", 0)
        self._outer = element.vector("RotationOffset", 0) + rotation_pivot
        self._inner = element.vector("ScalingOffset", 0) + self._scale_pivot - rotation_pivot

    @cached_property
    def geometric(self) -> Doubles:
        """The matrix that moves the model's geometry and not its children."""
        vector = self.element.vector
        linear = _turn(vector("GeometricRotation", 0)) * vector("GeometricScaling", 1)
        return affine(linear, vector("GeometricTranslation", 0))

    def matrix(self, channels: Channels, scaling: Scaling) -> Doubles:
        turn = self._before @ _turn(channels.rotation, self.order) @ self._after
        linear = turn * (channels.scale * scaling.inherited)[..., None, :]
        origin = channels.translation + self._offset(turn, channels.scale)
        return affine(linear / scaling.undone[..., :, None], origin)

    def channels(self, matrices: Doubles, scaling: Scaling) -> Channels:
        """Inverts `matrix` for (frames, 4, 4) matrices. The angles change smoothly."""
        linear = matrices[:, :3, :3] * scaling.undone[..., :, None]
        turn, scale = decompose(linear, self.saved.scale * scaling.inherited)
        scale = scale / np.where(scaling.inherited == 0, 1, scaling.inherited)
        own = rotations.from_matrix(self._before.T @ turn @ self._after.T)
        angles = _unwrapped(rotations.to_euler(own, order=self.order), "XYZ".index(self.order[1]))
        return Channels(matrices[:, :3, 3] - self._offset(turn, scale), np.degrees(angles), scale)

    def _offset(self, turn: Doubles, scale: Doubles) -> Doubles:
        arm = self._inner - scale * self._scale_pivot
        return self._outer + (turn @ arm[..., None])[..., 0]


@dataclass(frozen=True)
class Scaling:
    """How the scale of a model's ancestors enters the model's local matrix."""

    undone: Doubles  # The parent's scale, if the model cancels it, and otherwise ones.
    inherited: Doubles  # The scale that the model takes along its own axes instead.


class Nodes:
    """All the models of a scene, with parents before their children."""

    def __init__(self, scene: Scene) -> None:
        models = scene.all("Model")
        if len(models) > MAX_MODELS:
            raise InputError(f"it has {len(models):,} models, and the limit is {MAX_MODELS:,}")
        children: dict[Any, list[Element]] = {}
        for model in models:
            above = (t.id for t, name in scene.targets(model) if t.kind == "Model" and not name)
            children.setdefault(next(above, None), []).append(model)
        self.all: list[Node] = []
        stack = [(model, -1, 1) for model in reversed(children.get(None, []))]
        while stack:
            model, parent, generation = stack.pop()
            if generation > MAX_GENERATIONS:
                raise InputError(f"its models are nested over the limit of {MAX_GENERATIONS:,}")
            below = reversed(children.get(model.id, []))
            stack += ((child, len(self.all), generation + 1) for child in below)
            self.all.append(Node(model, parent))
        self.index_of = {node.element.id: index for index, node in enumerate(self.all)}
        if stray := [model.name for model in models if model.id not in self.index_of]:
            raise InputError(f"the ancestors of {stray[0]!r} form a cycle")

    @cached_property
    def saved(self) -> Doubles:
        """Each model's local matrix, as the file was saved."""
        inheritance, matrices = _Inheritance(), np.empty((len(self.all), 4, 4))
        for index, node in enumerate(self.all):
            scaling = inheritance.of(node)
            inheritance.add(index, node, scaling, node.saved.scale)
            matrices[index] = node.matrix(node.saved, scaling)
        return matrices

    def matrices(self, animated: Mapping[int, Channels]) -> dict[int, Doubles]:
        """Returns the (frames, 4, 4) local matrices of the models that the channels move.

        Those include a model that only cancels its parent's changing scale.
        """
        inheritance, matrices = _Inheritance(), {}
        for index, node in enumerate(self.all):
            scaling, channels = inheritance.of(node), animated.get(index, node.saved)
            inheritance.add(index, node, scaling, channels.scale)
            if index in animated or _changes(scaling):
                matrices[index] = node.matrix(channels, scaling)
        return matrices

    def channels(self, matrices: Mapping[int, Doubles]) -> dict[int, Channels]:
        """Inverts `matrices`. Any other model gets channels if it needs them to stay as it is."""
        inheritance, channels = _Inheritance(), {}
        frames = max(map(len, matrices.values()), default=0)
        for index, node in enumerate(self.all):
            scaling, own = inheritance.of(node), node.saved
            if index in matrices or _changes(scaling):
                wanted = np.broadcast_to(matrices.get(index, self.saved[index]), (frames, 4, 4))
                own = channels[index] = node.channels(wanted, scaling)
            inheritance.add(index, node, scaling, own.scale)
        return channels


class _Inheritance:
    """Passes scales down the hierarchy, for models that are visited parents first."""

    def __init__(self) -> None:
        self._whole, self._inherited = {-1: np.ones(3)}, {-1: np.ones(3)}

    def of(self, node: Node) -> Scaling:
        whole = self._whole[node.parent]
        if node.inherit_type not in (_OWN_AXES, _NOT_AT_ALL):
            return Scaling(np.ones(3), np.ones(3))
        inherited = whole if node.inherit_type == _OWN_AXES else self._inherited[node.parent]
        return Scaling(np.where(whole == 0, 1, whole), inherited)

    def add(self, index: int, node: Node, scaling: Scaling, scale: Doubles) -> None:
        if scale.ndim > 1 and np.allclose(scale, node.saved.scale, 1e-6, 0):
            scale = node.saved.scale
        self._whole[index], self._inherited[index] = scale * scaling.inherited, scaling.inherited


def affine(linear: Doubles, origin: Doubles) -> Doubles:
    matrices = np.zeros((*np.broadcast_shapes(linear.shape[:-2], origin.shape[:-1]), 4, 4))
    matrices[..., :3, :3], matrices[..., :3, 3], matrices[..., 3, 3] = linear, origin, 1
    return matrices


def decompose(linear: Doubles, usual_scale: Doubles | None = None) -> tuple[Doubles, Doubles]:
    """Returns the rotation matrices and scales of (..., 3, 3) matrices, and drops any shear.

    A reflection goes to the axes on which `usual_scale` is negative, or else to X.
    """
    signs = np.ones(linear.shape[:-1]) * (1 if usual_scale is None else np.copysign(1, usual_scale))
    signs[..., 0] *= np.where(np.linalg.det(linear) * signs.prod(axis=-1) < 0, -1, 1)
    turn = rotations.to_matrix(rotations.from_matrix(linear * signs[..., None, :]))
    return turn, (turn * linear).sum(axis=-2)


def shear(linear: Doubles) -> float:
    """Returns the largest cosine between two axes of any of the (..., 3, 3) matrices."""
    axes = linear / np.maximum(np.linalg.norm(linear, axis=-2, keepdims=True), 1e-30)
    return float(np.abs((axes * axes[..., [2, 0, 1]]).sum(axis=-2)).max())


def _changes(scaling: Scaling) -> bool:
    return max(scaling.undone.ndim, scaling.inherited.ndim) > 1


def _turn(degrees: Doubles, order: Any = "XYZ") -> Doubles:
    if degrees.ndim == 1 and not degrees.any():
        return np.eye(3)
    return rotations.to_matrix(rotations.from_euler(np.radians(degrees), order=order))


def _unwrapped(angles: Doubles, middle: int) -> Doubles:
    """Returns, for each frame's Euler angles, the equivalent ones nearest to the frame before."""
    other = angles + np.pi
    other[:, middle] = np.pi - angles[:, middle]
    straight, crossed = (-np.cos(one[1:] - angles[:-1]).sum(axis=1) for one in (angles, other))
    is_other = np.append(0, np.cumsum(crossed < straight)) % 2
    return np.unwrap(np.where(is_other[:, None], other, angles), axis=0)
