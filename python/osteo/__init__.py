"""Osteo weights, poses and deforms characters.

Angles are radians, quaternions are `wxyz` and matrices act on column vectors, all as in Blender.
Files are read and written by `osteo.io`, and folders of them by `osteo.batch`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from osteo._errors import InputError as InputError
from osteo._errors import OsteoError as OsteoError

__version__ = "0.1.0"

# Each name loads at its first use. Type checkers read only imports, so a test holds the two lists
# together.
if TYPE_CHECKING:
    from osteo import batch as batch
    from osteo import bezier as bezier
    from osteo import face as face
    from osteo import ik as ik
    from osteo import io as io
    from osteo import rotations as rotations
    from osteo._auto_weights import auto_weights as auto_weights
    from osteo._biharmonic_weights import biharmonic_weights as biharmonic_weights
    from osteo._check import check_weights as check_weights
    from osteo._clip import Clip as Clip
    from osteo._deformer import BiharmonicDeformer as BiharmonicDeformer
    from osteo._edit import limit_weights as limit_weights
    from osteo._edit import mirror_weights as mirror_weights
    from osteo._edit import prune_weights as prune_weights
    from osteo._edit import quantize_weights as quantize_weights
    from osteo._edit import smooth_weights as smooth_weights
    from osteo._marks import Marks as Marks
    from osteo._mesh import Mesh as Mesh
    from osteo._motion.capsule import Capsule as Capsule
    from osteo._motion.match import match_joints as match_joints
    from osteo._motion.ragdoll import Ragdoll as Ragdoll
    from osteo._motion.retarget import retarget as retarget
    from osteo._painter import HeatPainter as HeatPainter
    from osteo._pose import Pose as Pose
    from osteo._report import Finding as Finding
    from osteo._report import Report as Report
    from osteo._runtime import set_thread_count as set_thread_count
    from osteo._runtime import thread_count as thread_count
    from osteo._shape_transfer import transfer_shapes as transfer_shapes
    from osteo._shapes import BlendShapes as BlendShapes
    from osteo._skeleton import Skeleton as Skeleton
    from osteo._skinning import skin as skin
    from osteo._skinning import unskin as unskin
    from osteo._socket import Socket as Socket
    from osteo._track import Track as Track
    from osteo._transfer import transfer_weights as transfer_weights
    from osteo._weights import Weights as Weights
else:
    _HOMES = {
        "BiharmonicDeformer": "_deformer",
        "BlendShapes": "_shapes",
        "Capsule": "_motion.capsule",
        "Clip": "_clip",
        "Finding": "_report",
        "HeatPainter": "_painter",
        "Marks": "_marks",
        "Mesh": "_mesh",
        "Pose": "_pose",
        "Ragdoll": "_motion.ragdoll",
        "Report": "_report",
        "Skeleton": "_skeleton",
        "Socket": "_socket",
        "Track": "_track",
        "Weights": "_weights",
        "auto_weights": "_auto_weights",
        "biharmonic_weights": "_biharmonic_weights",
        "check_weights": "_check",
        "limit_weights": "_edit",
        "match_joints": "_motion.match",
        "mirror_weights": "_edit",
        "prune_weights": "_edit",
        "quantize_weights": "_edit",
        "retarget": "_motion.retarget",
        "set_thread_count": "_runtime",
        "skin": "_skinning",
        "smooth_weights": "_edit",
        "thread_count": "_runtime",
        "transfer_shapes": "_shape_transfer",
        "transfer_weights": "_transfer",
        "unskin": "_skinning",
    }
    _MODULES = ("bezier", "face", "ik", "rotations")
    _FILE_MODULES = ("batch", "io")  # Not in `__all__`, where one would hide Python's own `io`.

    __all__ = ["InputError", "OsteoError", *_HOMES, *_MODULES]

    def __getattr__(name: str) -> object:
        if name in (*_MODULES, *_FILE_MODULES):
            return import_module(f"osteo.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'osteo' has no attribute {name!r}")
        return globals().setdefault(name, getattr(import_module(f"osteo.{_HOMES[name]}"), name))

    def __dir__() -> list[str]:
        return [*__all__, *_FILE_MODULES]
