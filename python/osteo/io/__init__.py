"""Characters in files: glTF (.glb, .gltf, .vrm) in and out, and OBJ in."""

from osteo.io._asset import Asset, load
from osteo.io._character import Character

__all__ = ["Asset", "Character", "load"]
