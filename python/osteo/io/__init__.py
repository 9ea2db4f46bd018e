"""Character files: reads and writes glTF, FBX, USD and .blend, and reads OBJ, PLY and STL."""

from osteo.io._asset import Asset
from osteo.io._bvh import load_bvh, save_bvh
from osteo.io._character import Character
from osteo.io._decimate import decimate
from osteo.io._engine.export import for_engine
from osteo.io._load import load
from osteo.io._matches import load_match, save_match
from osteo.io._maya import load_weights, save_weights
from osteo.io._point_cache import load_point_cache, save_point_cache
from osteo.io._shape_store import load_shapes, save_shapes
from osteo.io._vrma import load_vrma, save_vrma

__all__ = [
    "Asset",
    "Character",
    "decimate",
    "for_engine",
    "load",
    "load_bvh",
    "load_match",
    "load_point_cache",
    "load_shapes",
    "load_vrma",
    "load_weights",
    "save_bvh",
    "save_match",
    "save_point_cache",
    "save_shapes",
    "save_vrma",
    "save_weights",
]
