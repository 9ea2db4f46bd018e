"""The engines that a character can be exported for."""

from osteo._base.skeleton_choices import ENGINE_FORMATS

__all__ = ["ENGINE_FORMATS"]
