"""Bezier curves and surfaces of any degree, and splines made of them."""

from osteo.bezier._curves import evaluate, split
from osteo.bezier._spline import Spline
from osteo.bezier._surfaces import Tessellation, surface, tessellate

__all__ = ["Spline", "Tessellation", "evaluate", "split", "surface", "tessellate"]
