"""Osteo weights, poses and deforms characters.

Angles are radians, quaternions are `wxyz` and matrices act on column vectors, all as in Blender.
Files are read and written by `osteo.io`, which is imported separately.
"""

from osteo import ik, rotations
from osteo._auto_weights import auto_weights
from osteo._biharmonic_weights import biharmonic_weights
from osteo._deformer import BiharmonicDeformer
from osteo._errors import InputError, OsteoError
from osteo._mesh import Mesh
from osteo._pose import Pose
from osteo._report import Finding, Report
from osteo._runtime import set_thread_count, thread_count
from osteo._skeleton import Skeleton
from osteo._skinning import skin
from osteo._weights import Weights

__version__ = "0.1.0"

__all__ = [
    "BiharmonicDeformer",
    "Finding",
    "InputError",
    "Mesh",
    "OsteoError",
    "Pose",
    "Report",
    "Skeleton",
    "Weights",
    "auto_weights",
    "biharmonic_weights",
    "ik",
    "rotations",
    "set_thread_count",
    "skin",
    "thread_count",
]
