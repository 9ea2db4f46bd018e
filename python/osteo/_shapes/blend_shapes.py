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
from osteo._model.skinning import Method, Points, Skinning
from osteo._model.weights import Weights
from osteo._shapes.deltas import Deltas, Sparse, dense, end_to_end, miscount, sparse, without_noise
from osteo._shapes.rules import Rules, stop

Values: TypeAlias = Mapping[str, ArrayLike] | ArrayLike


class BlendShapes:
    """A base and named changes to it, of which only what moves is kept. It cannot be changed.

    Args:
        vertices: (vertices, 3). float32 is fastest, and gives float32.
        shapes: By name, (vertices, 3) deltas; or a tuple of vertex indices and their deltas.
        normals: (vertices, 3), for the base.
        normal_deltas: As `shapes`, for those that have any.
        inbetweens: By shape, another shape and a value between 0 and 1. At that value, the other
            gives way wholly to this one.
        correctives: By shape, the others whose product it follows.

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
        self._rules = Rules(self.index, inbetweens, correctives)

    @property
    def vertices(self) -> Points:
        """(vertices, 3), read-only: the base."""
        return self._vertices

    @property
    def names(self) -> tuple[str, ...]:
        """Of all the shapes, in order."""
        return tuple(self._shapes)

    @property
    def inbetweens(self) -> Mapping[str, tuple[str, float]]:
        """As given."""
        return MappingProxyType(self._rules.inbetweens)

    @property
    def correctives(self) -> Mapping[str, tuple[str, ...]]:
        """As given."""
        return MappingProxyType(self._rules.correctives)

    def index(self, name: str) -> int:
        """Its place among `names`. An unknown one raises `InputError`, with the nearest."""
        if expect.text("name", name) not in self._indices:
            raise InputError(f"there is no shape named {name!r}{suggestion(name, self._shapes)}")
        return self._indices[name]

    def deltas(self, name: str) -> Floats:
        """A new (vertices, 3) array."""
        self.index(name)
        return dense(self._shapes[name], len(self._vertices))

    def amounts(self, values: Values) -> Doubles:
        """(..., shapes): how much of each is added, once in-betweens and correctives have theirs.

        Args:
            values: By name; those left out are 0. Arrays, as for the frames of a clip, broadcast
                together. Or an array of shape (..., shapes).
        """
        if not isinstance(values, Mapping):
            return self._rules.apply(
                arrays.finite("values", values, (..., len(self))).astype(float)
            )
        columns = list(map(self.index, expect.by_name("values", values, "numbers")))
        if all(isinstance(value, int | float) for value in values.values()):
            given = np.array(list(values.values()), float)
        else:
            each = [arrays.numbers(f"values[{k!r}]", v, (...,)) for k, v in values.items()]
            try:
                given = np.stack(np.broadcast_arrays(*each), axis=-1)
            except ValueError:
                raise InputError("the values are for different counts of frames") from None
        if not (sound := np.abs(given) <= 1e30).all():
            raise InputError(f"values[{list(values)[np.nonzero(~sound)[-1][0]]!r}] is not finite")
        amounts = np.zeros((*given.shape[:-1], len(self)))
        amounts[..., columns] = given
        return self._rules.apply(amounts)

    @overload
    def evaluate(
        self,
        values: Values,
        weights: Weights | None = None,
        matrices: ArrayLike | None = None,
        *,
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
        method: Method = "linear",
        normals: Literal[True],
    ) -> tuple[Points, Floats]: ...
    def evaluate(
        self,
        values: Values,
        weights: Weights | None = None,
        matrices: ArrayLike | None = None,
        *,
        method: Method = "linear",
        normals: bool = False,
    ) -> Points | tuple[Points, Floats]:
        """(..., vertices, 3): the base with the shapes added, and skinned in the same pass.

        Args:
            values: As for `amounts`. Any size will do, not only 0 to 1.
            weights: As for `skin`. Without them, nothing is skinned.
            matrices: As for `skin`. Their leading axes broadcast with the values'.
            method: As for `skin`.
            normals: Also return normals, of length 1.
        """
        if expect.flag("normals", normals) and self._normals is None:
            raise InputError("these shapes were made without normals")
        if (weights is None) != (matrices is None):
            raise InputError("give both weights and matrices, or neither")
        amounts = self.amounts(values)
        job = Skinning(
            self._vertices,
            weights,
            matrices,
            method,
            self._normals if normals else None,
            amounts.shape[:-1],
        )
        spread = np.broadcast_to(amounts, (*job.batch, len(self))).reshape(
            math.prod(job.batch), len(self)
        )
        _core.morph(
            self._packed,
            self._packed_normals if normals else None,
            np.ascontiguousarray(spread),
            job.arguments,
        )
        return job.result()

    def with_shape(
        self,
        name: str,
        positions: ArrayLike,
        *,
        inbetween: tuple[str, float] | None = None,
        corrective: Sequence[str] = (),
    ) -> BlendShapes:
        """These and one more, or one replaced, from where all the vertices should be.

        Args:
            name: Of the new shape. One that is replaced keeps its rule, unless it is given another.
            positions: (vertices, 3), such as a sculpt or the result of a `BiharmonicDeformer`.
            inbetween: The shape, and its value, that this stands for.
            corrective: The shapes that, all at 1, should give `positions`.
        """
        name, corrective = expect.text("name", name), expect.names("corrective", corrective)
        inbetween = None if inbetween is None else stop("inbetween", inbetween)
        target = arrays.finite("positions", positions, ("vertices", 3))
        if len(target) != len(self._vertices):
            raise InputError(miscount(f"the shape {name!r}", len(target), len(self._vertices)))
        if not inbetween and not corrective:
            inbetween, corrective = self.inbetweens.get(name), self.correctives.get(name, ())
        amounts = self._rules.apply(self.amounts({}) + np.isin(self.names, corrective))
        amounts[np.equal(self.names, name) if len(self) else []] = 0
        base = self.vertices.astype(float)
        for index in np.flatnonzero(amounts):
            vertices, deltas = self._shapes[self.names[index]]
            base[vertices] += amounts[index] * deltas
        rules: dict[str, Any] = {
            "inbetweens": {name: inbetween} if inbetween else {},
            "correctives": {name: corrective} if corrective else {},
        }
        return self._changed({name: without_noise(target - base, target)}, {}, **rules)

    def without(self, *names: str) -> BlendShapes:
        """These but for some, and but for the in-betweens and correctives that depend on them."""
        gone = {self.names[self.index(name)] for name in expect.names("names", names)}
        gone |= {name for name, (main, _) in self.inbetweens.items() if main in gone}
        gone |= {name for name, drivers in self.correctives.items() if gone.intersection(drivers)}
        return self._changed({}, {}, gone=gone)

    def split(self, name: str, *, falloff: float, mirror: str | ArrayLike = "x") -> BlendShapes:
        """These and two more, `name` + "Left" and + "Right", which add up to that one.

        Args:
            name: Of the shape. Its in-betweens are split with it.
            falloff: The width of the band in which one gives way to the other, in the mesh's units.
            mirror: As for `mirror_weights`. Its positive side is the left.
        """
        self.index(name)
        (point, normal), width = (
            arrays.plane("mirror", mirror),
            arrays.number("falloff", falloff, 0),
        )
        with np.errstate(over="ignore"):
            t = np.clip(0.5 + (self._vertices - point) @ normal / max(width, 1e-300), 0, 1)
        left = (t * t * (3 - 2 * t))[:, None]

        shares = {"Left": left, "Right": 1 - left}
        stops = {n: at for n, (main, at) in self.inbetweens.items() if main == name}

        def halves(table: Mapping[str, Sparse]) -> dict[str, Deltas]:
            return {
                own + side: share * dense(table[own], len(t))
                for own in (name, *stops)
                if own in table
                for side, share in shares.items()
            }

        rules = {n + side: (name + side, at) for n, at in stops.items() for side in shares}
        return self._changed(halves(self._shapes), halves(self._normal_deltas), inbetweens=rules)

    def __len__(self) -> int:
        return len(self._shapes)

    def __repr__(self) -> str:
        return f"<osteo.BlendShapes: {len(self)} shapes on {len(self._vertices)} vertices>"

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if not key.startswith("_packed")}

    def _changed(
        self,
        shapes: Mapping[str, Deltas],
        normal_deltas: Mapping[str, Deltas],
        *,
        gone: Iterable[str] = (),
        inbetweens: Mapping[str, tuple[str, float]] | None = None,
        correctives: Mapping[str, Sequence[str]] | None = None,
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
        )

    @cached_property
    def _packed(self) -> object:
        return _core.build_shapes(len(self._vertices), *end_to_end(self._shapes, self.names))

    @cached_property
    def _packed_normals(self) -> object:
        return _core.build_shapes(len(self._vertices), *end_to_end(self._normal_deltas, self.names))
