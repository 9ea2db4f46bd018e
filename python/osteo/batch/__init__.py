"""Whole folders of files, each in a process where it can fail alone."""

from osteo.batch._commands import bind, check, ragdoll, retarget
from osteo.batch._results import Outcome, Run

__all__ = ["Outcome", "Run", "bind", "check", "ragdoll", "retarget"]
