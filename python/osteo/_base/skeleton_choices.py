"""The choices for a placed skeleton. The command lists them without loading NumPy."""

BODIES = ("humanoid", "quadruped", "any", "auto")
PRESETS = ("vrm", "mixamo", "unreal", "unity")
