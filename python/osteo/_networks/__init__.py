"""The parameter files of the trained networks that ship with Osteo, and their loader.

`make train` remakes the files, and CREDITS.md lists the artists whose weights they learned from.
"""

from __future__ import annotations

from functools import cache
from importlib.resources import files

import numpy as np

from osteo._base.arrays import Bytes

WEIGHTS = "weights.osnn"


@cache
def parameters(name: str) -> Bytes:
    """Returns the bytes of the named parameter file, which the core parses and checks."""
    return np.frombuffer(files(__name__).joinpath(name).read_bytes(), np.uint8)
