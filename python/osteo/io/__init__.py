"""Characters in files: glTF, FBX, USD and .blend in and out, and OBJ, PLY and STL in."""

from osteo.io._asset import Asset, load
from osteo.io._character import Character
from osteo.io._decimate import decimate
from osteo.io._shape_store import load_shapes, save_shapes

__all__ = ["Asset", "Character", "decimate", "load", "load_shapes", "save_shapes"]
