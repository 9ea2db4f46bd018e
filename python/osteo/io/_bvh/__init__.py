"""Motion capture as BVH (Biovision hierarchy)."""

from osteo.io._bvh.read import load_bvh
from osteo.io._bvh.write import save_bvh

__all__ = ["load_bvh", "save_bvh"]
