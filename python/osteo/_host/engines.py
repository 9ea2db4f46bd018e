"""The engines that a character can be exported for, and a step of that export."""

from osteo._base.driven_shapes import expose_drivers
from osteo._base.skeleton_choices import ENGINE_FORMATS

__all__ = ["ENGINE_FORMATS", "expose_drivers"]
