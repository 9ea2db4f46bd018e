"""Inverse kinematics: poses that put parts of a skeleton where they are wanted.

Goals are in the skeleton's model space. Every solver has `solve`, for independent problems, and
gives a `Result`. A solver whose solution could jump between frames also has `track`, for the frames
of one motion.
"""

from osteo.ik._along_spline import AlongSpline
from osteo.ik._batch import Result
from osteo.ik._body_limits import BodyLimits, body_limits
from osteo.ik._chain import Effector, Limit
from osteo.ik._feet import FootPlanter
from osteo.ik._full_body import FullBody
from osteo.ik._look_at import LookAt
from osteo.ik._solver import Solver
from osteo.ik._two_bone import TwoBone

__all__ = [
    "AlongSpline",
    "BodyLimits",
    "Effector",
    "FootPlanter",
    "FullBody",
    "Limit",
    "LookAt",
    "Result",
    "Solver",
    "TwoBone",
    "body_limits",
]
