"""Lip sync: turns timed sounds into a clip of shape values."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Mapping

import numpy as np

from osteo._base import arrays, expect
from osteo._base.words import suggestion
from osteo._errors import InputError
from osteo._model.clip import Clip
from osteo._model.track import Track, frame_times, merged_times
from osteo.face._cues import RHUBARB
from osteo.face._names import match_names
from osteo.face._presets import Presets, checked, from_arkit

# The fifteen usual visemes. Each has its phonemes, in ARPAbet and the IPA, and Rhubarb's letters.
_SOUNDS = {
    "sil": ("sp spn pau h# epi q _ - ʔ <sil> <eps> <unk> <s> </s>", "X"),
    "PP": ("p b m em ɱ pcl bcl", "A"),
    "FF": ("f v β ɸ ʋ", "G"),
    "TH": ("th dh θ ð", ""),
    "DD": ("t d dx ɾ ʈ ɖ tcl dcl", ""),
    "kk": ("k g ng hh h ɡ ŋ x hv eng c ɟ ç ɣ χ ɦ kcl gcl", ""),
    "CH": ("ch jh sh zh ʃ ʒ tʃ dʒ ʧ ʤ ɕ ʑ ʂ ʐ", ""),
    "SS": ("s z ts dz ʦ ʣ", "B"),
    "nn": ("n l en el ɫ ɲ nx ʎ ɳ ɭ", "H"),
    "RR": ("r er axr ɹ ɝ ɚ ɜ ʁ ʀ ɻ", ""),
    "aa": ("a ah aw ay ax ax-h ɑ ɐ ʌ ə aɪ aʊ aj", "D"),
    "E": ("eh ae ey ɛ æ eɪ ej eə ɛə", "C"),
    "I": ("ih iy y ix j ɪ ɪə ɨ ᵻ", ""),
    "O": ("ao ow oy ɔ ɒ oʊ ɔɪ əʊ ɔj ø œ ɤ", "E"),
    "U": ("uw uh w ux ʊ ʉ ʊə ʏ ɯ ɥ ʍ", "F"),
}
_VISEME_OF = {sound.casefold(): v for v, (own, _) in _SOUNDS.items() for sound in (v, *own.split())}
_VISEME_OF |= {
    f"{RHUBARB}{letter}".casefold(): v for v, (_, letter) in _SOUNDS.items() if letter
} | {"": "sil"}
_ALIASES = {"I": "ih", "O": "oh", "U": "ou", "E": "ee", "aa": "A"}
_FROM_ARKIT: Presets = {
    "sil": {},
    "PP": {"mouthPress": 0.5, "mouthRollLower": 0.3, "mouthRollUpper": 0.3},
    "FF": {"mouthRollLower": 0.6, "mouthUpperUp": 0.25, "jawOpen": 0.05},
    "TH": {"jawOpen": 0.15, "tongueOut": 0.25, "mouthUpperUp": 0.15},
    "DD": {"jawOpen": 0.12, "mouthLowerDown": 0.25, "mouthUpperUp": 0.15},
    "kk": {"jawOpen": 0.18, "mouthLowerDown": 0.25, "mouthStretch": 0.15},
    "CH": {"mouthFunnel": 0.5, "mouthUpperUp": 0.25, "jawOpen": 0.06},
    "SS": {"mouthStretch": 0.25, "mouthLowerDown": 0.35, "mouthUpperUp": 0.2},
    "nn": {"jawOpen": 0.15, "mouthLowerDown": 0.15},
    "RR": {"mouthFunnel": 0.35, "mouthPucker": 0.25, "jawOpen": 0.1},
    "aa": {"jawOpen": 0.5, "mouthLowerDown": 0.2},
    "E": {"jawOpen": 0.25, "mouthStretch": 0.3, "mouthLowerDown": 0.3},
    "I": {"jawOpen": 0.12, "mouthSmile": 0.3, "mouthLowerDown": 0.3},
    "O": {"jawOpen": 0.3, "mouthFunnel": 0.6},
    "U": {"jawOpen": 0.08, "mouthPucker": 0.8, "mouthFunnel": 0.25},
}
# Lips that fail to meet are seen at once, so these visemes prevail over their neighbours.
_DOMINANCE = {"PP": 12.0, "FF": 6.0}


def default_visemes(names: Iterable[str]) -> Presets:
    """Returns a table for `lip_sync`: for each viseme, the values of a mesh's own shapes.

    The table, which can be edited, uses the shapes in `names` that are named for visemes, such as
    "viseme_PP", "vrc.v_pp" or VRM's vowels. It makes the other visemes from ARKit's shapes.

    Raises:
        InputError: `names` has neither shapes for visemes nor ARKit's mouth shapes.
    """
    known = expect.names("names", names)
    table = from_arkit(_FROM_ARKIT, known)
    for viseme in _SOUNDS:
        own = [viseme, _ALIASES.get(viseme, viseme)]
        spellings = [prefix + name for prefix in ("viseme_", "v_", "MTH_", "") for name in own]
        if matches := match_names(spellings, known):
            table[viseme] = {next(iter(matches.values())): 1.0}
    if not any(table.values()):
        raise InputError(
            "there are no shapes for visemes, nor ARKit's for the mouth; write a table"
        )
    return table


def lip_sync(
    cues: Iterable[tuple[float, float, str]],
    visemes: Mapping[str, Mapping[str, float]],
    *,
    overlap: float = 0.1,
    amount: float = 1.0,
    fps: float = 60,
    name: str = "Speech",
) -> Clip:
    """Returns a clip of shape values that speaks the cues, and rests between and after them.

    Args:
        cues: Each sound's (start, end, sound), as `load_cues` returns. Phonemes are ARPAbet or IPA.
        visemes: The shape values for each viseme, as `default_visemes` returns. An entry for a
            sound itself takes precedence over the entry for its viseme.
        overlap: The seconds in which one sound gives way to the next.
        amount: A factor on every value. Under 1, the character mumbles.
        fps: Keys per second. There is also a key in the middle of each cue.
        name: The name of the clip.

    Raises:
        InputError: A sound is unknown, or its viseme is not in the table.
    """
    try:
        starts, ends, sounds = zip(*cues, strict=True)
    except (TypeError, ValueError):
        raise InputError("cues must be one or more of (start, end, sound)") from None
    spans = np.column_stack([arrays.finite("cues", t, ("cues",)) for t in (starts, ends)])
    table = checked("visemes", visemes)
    if (spans[:, 0] < 0).any() or (spans[:, 1] < spans[:, 0]).any():
        raise InputError("each cue must start at 0 or later, and end no earlier")
    overlap = max(arrays.number("overlap", overlap, 0, 10), 1e-4)
    times = merged_times(
        frame_times(0, spans.max() + overlap / 2, arrays.number("fps", fps, 1, 1000)),
        spans.mean(axis=1),
    )

    entries = {sound: _look_up(expect.text("a sound of cues", sound), table) for sound in sounds}
    values = {shape: np.zeros(len(times)) for _, entry in entries.values() for shape in entry}
    coverage, total = np.zeros((2, len(times)))
    for (start, end), sound in zip(spans, sounds, strict=True):
        window = slice(*np.searchsorted(times, [start - overlap / 2, end + overlap / 2]))
        t = np.clip((times[window] - [[start], [end]]) / overlap + 0.5, 0, 1)
        envelope = np.subtract(*(t * t * (3 - 2 * t)))
        viseme, entry = entries[sound]
        dominance = envelope * (
            1 + (_DOMINANCE.get(viseme, 1) - 1) * (envelope / envelope.max(initial=1e-9)) ** 2
        )
        coverage[window] += envelope
        total[window] += dominance
        for shape, value in entry.items():
            values[shape][window] += dominance * value
    scale = arrays.number("amount", amount, 0) / (total + np.maximum(1 - coverage, 0))
    return Clip(shapes={shape: Track(times, scale * v) for shape, v in values.items()}, name=name)


def _look_up(
    sound: str, table: Mapping[str, Mapping[str, float]]
) -> tuple[str, Mapping[str, float]]:
    """Returns a sound's viseme, or "" if it has none, and its shape values from `table`."""
    letters = "".join(c for c in sound.strip().casefold() if not unicodedata.combining(c))
    bare = letters.rstrip("012ːʰʲʷ").lstrip("ˈˌ")  # Stress and length marks are dropped.
    viseme = _VISEME_OF.get(bare, "")
    for key in (sound, bare.upper(), bare, viseme):
        if key in table:
            return viseme, table[key]
    if viseme == "sil":
        return viseme, {}
    if viseme:
        raise InputError(f"the table has no viseme {viseme!r}, for the sound {sound!r}")
    raise InputError(
        f"the sound {sound!r} is unknown, so add it to the "
        f"table{suggestion(sound, [*_VISEME_OF, *table])}"
    )
