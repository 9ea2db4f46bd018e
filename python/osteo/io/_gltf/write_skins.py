"""Puts weights into a document, in place of those that it has."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from osteo import _core
from osteo._errors import InputError
from osteo._model.weights import Weights
from osteo.io._gltf import accessors, prune, skin_slots
from osteo.io._gltf.document import Document
from osteo.io._gltf.read_skins import Binding, Part, weight_attributes

_WEIGHT_TYPES: dict[int, np.dtype[Any]] = {
    8: np.dtype("u1"),
    16: np.dtype("<u2"),
    32: np.dtype("<f4"),
}


def write(
    document: Document, bindings: list[Binding], tables: list[list[Weights]], bits: int | None
) -> None:
    """Replaces the weights of every skinned part of the document.

    `tables` has the weights of each part of each binding. Every row must have weight.
    """
    writer = _Writer(document)
    for binding, weights in zip(bindings, tables, strict=True):
        for part, table in zip(binding.parts, skin_slots.fit(binding, weights), strict=True):
            writer.replace(part, table, bits)
    prune.remove_accessors(document, writer.replaced)


def encode(weights: Weights, slot_type: np.dtype[Any], bits: int) -> dict[str, NDArray[Any]]:
    """Returns the JOINTS_n and WEIGHTS_n attributes, in as many sets of four as are needed."""
    values: NDArray[Any] = weights.values
    if bits < 32:
        values = np.empty(weights.values.shape, np.int32)
        _core.quantize_weights(weights._arrays, 2**bits - 1, values)
    used = int(np.count_nonzero(values.any(axis=0)))
    padding = (0, 0), (0, -used % 4)
    slots = np.pad(np.where(values > 0, weights.joints, 0)[:, :used], padding).astype(slot_type)
    values = np.pad(values[:, :used], padding).astype(_WEIGHT_TYPES[bits])
    return {
        f"{name}_{first // 4}": table[:, first : first + 4]
        for first in range(0, used, 4)
        for name, table in (("JOINTS", slots), ("WEIGHTS", values))
    }


class _Writer:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.replaced: set[int] = set()
        self._uses = Counter(holder[key] for holder, key in prune.accessor_references(document))
        self._in_view: dict[int, list[int]] = {}
        for index, accessor in enumerate(document.all("accessors")):
            self._in_view.setdefault(accessor.get("bufferView", -1), []).append(index)

    def replace(self, part: Part, weights: Weights, bits: int | None) -> None:
        if len(part.slots) > 2**16:
            raise InputError(f"skins[{part.skin}] has more joints than glTF can index")
        primitives = part.primitives(self.document)
        old = weight_attributes(primitives[0])
        wide = len(part.slots) > 256 or self._bits(old.get("JOINTS_0")) == 16
        bits = bits or self._bits(old.get("WEIGHTS_0")) or 32

        new = {}
        for name, values in encode(weights, np.dtype("<u2" if wide else "u1"), bits).items():
            normalized = name.startswith("WEIGHTS") and bits < 32
            if name in old and self._can_overwrite(old[name], values, normalized, len(primitives)):
                accessors.overwrite(self.document, old[name], values)
                new[name] = old[name]
            else:
                new[name] = accessors.add(
                    self.document, values, target=accessors.VERTEX_DATA, normalized=normalized
                )
        self.replaced.update(old.values())
        for primitive in primitives:
            for name in old.keys() - new.keys():
                del primitive["attributes"][name]
            primitive["attributes"].update(new)

    def _bits(self, index: int | None) -> int | None:
        if index is None:
            return None
        return 8 * accessors.component_type(self.document.item("accessors", index)).itemsize

    def _can_overwrite(
        self, index: int, values: NDArray[Any], normalized: bool, users: int
    ) -> bool:
        """Returns whether the values can be stored over the accessor's old ones.

        Overwriting keeps the file's layout, but is safe only if nothing else reads the same bytes.
        """
        accessor = self.document.item("accessors", index)
        if "bufferView" not in accessor or "sparse" in accessor or self._uses[index] != users:
            return False
        old = accessors.stored(self.document, index)
        form = old.shape, old.dtype, bool(accessor.get("normalized"))
        others = (other for other in self._in_view[accessor["bufferView"]] if other != index)
        return form == (values.shape, values.dtype, normalized) and not any(
            np.shares_memory(old, accessors.stored(self.document, other)) for other in others
        )
