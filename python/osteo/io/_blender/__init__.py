"""FBX, USD and .blend, by way of a Blender in another process."""
