"""Osteo weights, poses and deforms characters.

Angles are radians, quaternions are `wxyz` and matrices act on column vectors, all as in Blender.
Files are read and written by `osteo.io`, and folders of them by `osteo.batch`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from osteo._errors import InputError as InputError
from osteo._errors import OsteoError as OsteoError

__version__ = "0.1.0"

# Each public name is imported at its first use, from the module that `_MODULE_OF_NAME` gives. Type
# checkers read only import statements, so the names are listed twice,
# and a test compares the lists.
if TYPE_CHECKING:
    from osteo import batch as batch
    from osteo import bezier as bezier
    from osteo import face as face
    from osteo import gpu as gpu
    from osteo import ik as ik
    from osteo import io as io
    from osteo import rotations as rotations
    from osteo._base.report import Finding as Finding
    from osteo._base.report import Report as Report
    from osteo._base.threads import set_thread_count as set_thread_count
    from osteo._base.threads import thread_count as thread_count
    from osteo._deform.bounded_weights import biharmonic_weights as biharmonic_weights
    from osteo._deform.deformer import BiharmonicDeformer as BiharmonicDeformer
    from osteo._model.clip import Clip as Clip
    from osteo._model.mesh import Mesh as Mesh
    from osteo._model.pose import Pose as Pose
    from osteo._model.skeleton import Skeleton as Skeleton
    from osteo._model.skinning import skin as skin
    from osteo._model.skinning import unskin as unskin
    from osteo._model.socket import Socket as Socket
    from osteo._model.track import Track as Track
    from osteo._model.weights import Weights as Weights
    from osteo._motion.capsule import Capsule as Capsule
    from osteo._motion.clips.loop import loop_clip as loop_clip
    from osteo._motion.clips.mirror import mirror_clip as mirror_clip
    from osteo._motion.clips.reduce import reduce_clip as reduce_clip
    from osteo._motion.clips.root_motion import extract_root_motion as extract_root_motion
    from osteo._motion.clips.root_motion import remove_root_motion as remove_root_motion
    from osteo._motion.clips.timing import resample_clip as resample_clip
    from osteo._motion.clips.timing import trim_clip as trim_clip
    from osteo._motion.match import match_joints as match_joints
    from osteo._motion.ragdoll import Ragdoll as Ragdoll
    from osteo._motion.retarget import retarget as retarget
    from osteo._placement.place import fit_skeleton as fit_skeleton
    from osteo._placement.place import place_skeleton as place_skeleton
    from osteo._shapes.blend_shapes import BlendShapes as BlendShapes
    from osteo._shapes.transfer import transfer_shapes as transfer_shapes
    from osteo._weights.auto import auto_weights as auto_weights
    from osteo._weights.check import check_weights as check_weights
    from osteo._weights.edit import limit_weights as limit_weights
    from osteo._weights.edit import mirror_weights as mirror_weights
    from osteo._weights.edit import prune_weights as prune_weights
    from osteo._weights.edit import quantize_weights as quantize_weights
    from osteo._weights.edit import smooth_weights as smooth_weights
    from osteo._weights.marks import Marks as Marks
    from osteo._weights.move import move_weights as move_weights
    from osteo._weights.painter import HeatPainter as HeatPainter
    from osteo._weights.transfer import transfer_weights as transfer_weights
    from osteo._weights.weighter import AutoWeighter as AutoWeighter
else:
    _MODULE_OF_NAME = {
        "BiharmonicDeformer": "_deform.deformer",
        "BlendShapes": "_shapes.blend_shapes",
        "Capsule": "_motion.capsule",
        "Clip": "_model.clip",
        "Finding": "_base.report",
        "HeatPainter": "_weights.painter",
        "Marks": "_weights.marks",
        "Mesh": "_model.mesh",
        "Pose": "_model.pose",
        "Ragdoll": "_motion.ragdoll",
        "Report": "_base.report",
        "Skeleton": "_model.skeleton",
        "Socket": "_model.socket",
        "Track": "_model.track",
        "Weights": "_model.weights",
        "AutoWeighter": "_weights.weighter",
        "auto_weights": "_weights.auto",
        "biharmonic_weights": "_deform.bounded_weights",
        "check_weights": "_weights.check",
        "extract_root_motion": "_motion.clips.root_motion",
        "fit_skeleton": "_placement.place",
        "limit_weights": "_weights.edit",
        "loop_clip": "_motion.clips.loop",
        "match_joints": "_motion.match",
        "mirror_clip": "_motion.clips.mirror",
        "mirror_weights": "_weights.edit",
        "move_weights": "_weights.move",
        "place_skeleton": "_placement.place",
        "prune_weights": "_weights.edit",
        "quantize_weights": "_weights.edit",
        "reduce_clip": "_motion.clips.reduce",
        "remove_root_motion": "_motion.clips.root_motion",
        "resample_clip": "_motion.clips.timing",
        "retarget": "_motion.retarget",
        "set_thread_count": "_base.threads",
        "skin": "_model.skinning",
        "smooth_weights": "_weights.edit",
        "thread_count": "_base.threads",
        "transfer_shapes": "_shapes.transfer",
        "transfer_weights": "_weights.transfer",
        "trim_clip": "_motion.clips.timing",
        "unskin": "_model.skinning",
    }
    _MODULES = ("bezier", "face", "ik", "rotations")
    # These stay out of `__all__`, or `from osteo import *` would hide Python's own `io` and
    # Blender's `gpu`.
    _UNLISTED_MODULES = ("batch", "gpu", "io")

    __all__ = ["InputError", "OsteoError", *_MODULE_OF_NAME, *_MODULES]

    def __getattr__(name: str) -> object:
        if name in (*_MODULES, *_UNLISTED_MODULES):
            return import_module(f"osteo.{name}")
        if name not in _MODULE_OF_NAME:
            raise AttributeError(f"module 'osteo' has no attribute {name!r}")
        return globals().setdefault(
            name, getattr(import_module(f"osteo.{_MODULE_OF_NAME[name]}"), name)
        )

    def __dir__() -> list[str]:
        return [*__all__, *_UNLISTED_MODULES]
