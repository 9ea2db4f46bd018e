"""Expressions and speech, as values for blend shapes."""

from osteo.face._cues import Cue, load_cues
from osteo.face._layers import Layer, mix
from osteo.face._names import ARKIT_NAMES, match_names, respell
from osteo.face._presets import default_presets, load_presets, save_presets
from osteo.face._speech import default_visemes, lip_sync

__all__ = [
    "ARKIT_NAMES",
    "Cue",
    "Layer",
    "default_presets",
    "default_visemes",
    "lip_sync",
    "load_cues",
    "load_presets",
    "match_names",
    "mix",
    "respell",
    "save_presets",
]
