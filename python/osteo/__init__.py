"""Osteo weights, poses and deforms characters.

Angles are radians, quaternions are `wxyz` and matrices act on column vectors, all as in Blender.
Files are read and written by `osteo.io`, and folders of them by `osteo.batch`. Those two are
imported separately.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from osteo._errors import InputError, OsteoError

__version__ = "0.1.0"

__all__ = [
    "BiharmonicDeformer",
    "BlendShapes",
    "Capsule",
    "Clip",
    "Finding",
    "HeatPainter",
    "InputError",
    "Marks",
    "Mesh",
    "OsteoError",
    "Pose",
    "Ragdoll",
    "Report",
    "Skeleton",
    "Socket",
    "Track",
    "Weights",
    "auto_weights",
    "bezier",
    "biharmonic_weights",
    "check_weights",
    "face",
    "ik",
    "limit_weights",
    "match_joints",
    "mirror_weights",
    "prune_weights",
    "quantize_weights",
    "retarget",
    "rotations",
    "set_thread_count",
    "skin",
    "smooth_weights",
    "thread_count",
    "transfer_shapes",
    "transfer_weights",
    "unskin",
]

if TYPE_CHECKING:
    from osteo import bezier, face, ik, rotations
    from osteo._api import *  # noqa: F403
else:
    # NumPy and the core load at first use, so the command starts at once.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'osteo' has no attribute {name!r}")
        if name in ("bezier", "face", "ik", "rotations"):
            return import_module(f"osteo.{name}")
        return globals().setdefault(name, getattr(import_module("osteo._api"), name))

    def __dir__() -> list[str]:
        return __all__
