"""Runs commands on many files. Each file runs in a worker process, so it can fail alone."""

from osteo.batch._commands import bind, check, rig
from osteo.batch._export_command import export
from osteo.batch._motion_commands import clips, ragdoll, retarget
from osteo.batch._results import Outcome, Run
from osteo.batch._weight_commands import load_weights, move_weights, save_weights

__all__ = [
    "Outcome",
    "Run",
    "bind",
    "check",
    "clips",
    "export",
    "load_weights",
    "move_weights",
    "ragdoll",
    "retarget",
    "rig",
    "save_weights",
]
