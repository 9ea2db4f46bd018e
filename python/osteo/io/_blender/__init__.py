"""Reads and writes USD and .blend through a Blender in another process."""
