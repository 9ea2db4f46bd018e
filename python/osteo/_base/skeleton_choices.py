"""The choices for a placed or an exported skeleton. The command lists them without NumPy."""

BODIES = ("humanoid", "quadruped", "any", "auto")
PRESETS = ("vrm", "mixamo", "unreal", "unity")
ENGINE_FORMATS = {"unreal": "fbx", "unity": "fbx", "godot": "glb"}  # Each engine's usual format.
