"""The choices of the clip commands. The command line lists them without importing NumPy."""

ROOT_MOTIONS = ("keep", "extract", "remove")
