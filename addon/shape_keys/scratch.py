"""A passing copy of an object, to see what its modifiers make of other vertices."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object
from numpy.typing import NDArray

from osteo._base.arrays import Doubles

from ..common import read


class Scratch:
    """It has no shape keys. `mixed` is what they made of the vertices."""

    def __init__(self, context: Context, source: Object) -> None:
        self._context, self.source, self.thing = context, source, source.copy()
        self.thing.data = source.data.copy()
        self.thing.animation_data_clear()
        self.thing.hide_viewport = self.thing.show_only_shape_key = False
        context.scene.collection.objects.link(self.thing)
        self.enable([])
        self.mixed = self.evaluate(None)
        self.thing.shape_key_clear()

    def enable(self, names: Collection[str]) -> None:
        for modifier in self.thing.modifiers:
            modifier.show_viewport = modifier.name in names

    def evaluate(self, points: NDArray[Any] | None) -> Doubles:
        """The vertices after the modifiers, if they start from those."""
        if points is not None:
            self.thing.data.vertices.foreach_set("co", points.astype(np.float32).ravel())
            self.thing.data.update()
        return read.column(self._evaluated().data.vertices, "co", np.float32, 3).astype(float)

    def baked(self) -> Any:
        """A new mesh."""
        depsgraph = self._context.evaluated_depsgraph_get()
        return bpy.data.meshes.new_from_object(
            self._evaluated(), preserve_all_data_layers=True, depsgraph=depsgraph
        )

    def replace_mesh(self, data: Any) -> None:
        old, self.thing.data = self.thing.data, data
        bpy.data.meshes.remove(old)

    def _evaluated(self) -> Object:
        return self.thing.evaluated_get(self._context.evaluated_depsgraph_get())


@contextmanager
def scratch_copy(context: Context, source: Object) -> Iterator[Scratch]:
    scratch = Scratch(context, source)
    try:
        yield scratch
    finally:
        data = scratch.thing.data
        bpy.data.objects.remove(scratch.thing)
        bpy.data.meshes.remove(data)
