"""The options that a mesh was last bound with, so that the Heat Brush solves in the same way.

`Mesh.osteo_bind` holds them, and is set only once they have differed from the defaults.
"""

from typing import NamedTuple

from bpy.props import BoolProperty, IntProperty
from bpy.types import Object, PropertyGroup

from ..common.write import Changes

_IGNORE_TAILS = (None, False, True)  # The stored number is an index into these values.


class OSTEO_PG_bind(PropertyGroup):
    ignore_tails: IntProperty(min=0, max=2)
    refine: BoolProperty(default=True)
    include_controls: BoolProperty()


class Options(NamedTuple):
    ignore_tails: bool | None = None  # With None, Osteo decides whether to ignore the tails.
    refine: bool = True
    include_controls: bool = False


def load(skin: Object) -> Options:
    # Before Blender 5, reading the property would add it to the mesh.
    if not skin.data.is_property_set("osteo_bind"):
        return Options()
    stored = skin.data.osteo_bind
    return Options(_IGNORE_TAILS[stored.ignore_tails], stored.refine, stored.include_controls)


def save(changes: Changes, skin: Object, options: Options) -> None:
    if options == load(skin):
        return
    if not skin.data.is_property_set("osteo_bind"):
        changes.on_failure(skin.data.property_unset, "osteo_bind")
    stored = skin.data.osteo_bind
    changes.set(stored, "ignore_tails", _IGNORE_TAILS.index(options.ignore_tails))
    changes.set(stored, "refine", options.refine)
    changes.set(stored, "include_controls", options.include_controls)
