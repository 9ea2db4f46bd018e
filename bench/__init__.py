"""Osteo beside Blender, in one run. docs/performance.md has the method and the results."""
