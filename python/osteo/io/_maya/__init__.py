"""Maya's `deformerWeights` files, in JSON and XML."""

from osteo.io._maya.load import load_weights
from osteo.io._maya.save import save_weights

__all__ = ["load_weights", "save_weights"]
