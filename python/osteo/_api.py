"""What `osteo` offers, apart from its errors."""

from osteo import ik, rotations
from osteo._auto_weights import auto_weights
from osteo._biharmonic_weights import biharmonic_weights
from osteo._check import check_weights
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
from osteo._painter import HeatPainter
from osteo._pose import Pose
from osteo._report import Finding, Report
from osteo._runtime import set_thread_count, thread_count
from osteo._skeleton import Skeleton
from osteo._skinning import skin
from osteo._transfer import transfer_weights
from osteo._weights import Weights

__all__ = [
    "BiharmonicDeformer",
    "Finding",
    "HeatPainter",
    "Marks",
    "Mesh",
    "Pose",
    "Report",
    "Skeleton",
    "Weights",
    "auto_weights",
    "biharmonic_weights",
    "check_weights",
    "ik",
    "limit_weights",
    "mirror_weights",
    "prune_weights",
    "quantize_weights",
    "rotations",
    "set_thread_count",
    "skin",
    "smooth_weights",
    "thread_count",
    "transfer_weights",
]
