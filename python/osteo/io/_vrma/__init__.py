"""VRM animations (.vrma): glTF with the extension VRMC_vrm_animation."""

from osteo.io._vrma.read import load_vrma
from osteo.io._vrma.write import save_vrma

__all__ = ["load_vrma", "save_vrma"]
