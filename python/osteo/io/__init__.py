"""Characters in files: glTF, FBX, USD and .blend in and out, and OBJ, PLY and STL in."""

from osteo.io._asset import Asset, load
from osteo.io._character import Character

__all__ = ["Asset", "Character", "load"]
