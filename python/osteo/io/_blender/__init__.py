"""Reads and writes FBX, USD and .blend through a Blender in another process."""
