"""What `osteo` offers, apart from its errors."""

from osteo._auto_weights import auto_weights
from osteo._biharmonic_weights import biharmonic_weights
from osteo._check import check_weights
from osteo._clip import Clip
from osteo._deformer import BiharmonicDeformer
from osteo._edit import (
    limit_weights,
    mirror_weights,
    prune_weights,
    quantize_weights,
    smooth_weights,
)
from osteo._marks import Marks
from osteo._mesh import Mesh
from osteo._motion.capsule import Capsule
from osteo._motion.match import match_joints
from osteo._motion.ragdoll import Ragdoll
from osteo._motion.retarget import retarget
from osteo._painter import HeatPainter
from osteo._pose import Pose
from osteo._report import Finding, Report
from osteo._runtime import set_thread_count, thread_count
from osteo._shape_transfer import transfer_shapes
from osteo._shapes import BlendShapes
from osteo._skeleton import Skeleton
from osteo._skinning import skin, unskin
from osteo._socket import Socket
from osteo._track import Track
from osteo._transfer import transfer_weights
from osteo._weights import Weights

__all__ = [
    "BiharmonicDeformer",
    "BlendShapes",
    "Capsule",
    "Clip",
    "Finding",
    "HeatPainter",
    "Marks",
    "Mesh",
    "Pose",
    "Ragdoll",
    "Report",
    "Skeleton",
    "Socket",
    "Track",
    "Weights",
    "auto_weights",
    "biharmonic_weights",
    "check_weights",
    "limit_weights",
    "match_joints",
    "mirror_weights",
    "prune_weights",
    "quantize_weights",
    "retarget",
    "set_thread_count",
    "skin",
    "smooth_weights",
    "thread_count",
    "transfer_shapes",
    "transfer_weights",
    "unskin",
]
