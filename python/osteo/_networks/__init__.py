"""The trained networks that ship with Osteo. `make train` remakes them."""

from __future__ import annotations

from functools import cache
from importlib.resources import files

import numpy as np

from osteo._base.arrays import Bytes

WEIGHTS = "weights.osnn"


@cache
def parameters(name: str) -> Bytes:
    """The bytes of that file, which the core reads and checks."""
    return np.frombuffer(files(__name__).joinpath(name).read_bytes(), np.uint8)
