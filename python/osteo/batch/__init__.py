"""Runs commands on many files. Each file runs in a worker process, so it can fail alone."""

from osteo.batch._commands import bind, check, rig
from osteo.batch._export_command import export
from osteo.batch._motion_commands import clips, ragdoll, retarget
from osteo.batch._results import Outcome, Run

__all__ = ["Outcome", "Run", "bind", "check", "clips", "export", "ragdoll", "retarget", "rig"]
