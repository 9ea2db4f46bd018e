import numpy as np
import pytest
from numpy.testing import assert_allclose

import osteo
from osteo import face

CUES = [
    (0, 0.2, "HH"),
    (0.2, 0.5, "AA1"),
    (0.5, 0.54, "M"),
    (0.54, 0.9, "\u0251\u02d0"),
    (1.5, 1.8, "uw"),
]
VISEMES = [f"viseme_{name}" for name in ("PP", "aa", "kk", "U")]


def test_layers_add_and_override_within_their_masks():
    base = {"mouthSmile": 0.8, "mouthPress": 0.4, "browDown": 0.5}
    talk = face.Layer(
        {"mouthSmile": 0.2, "jawOpen": 1, "browDown": 1},
        amount=0.5,
        mask=["MOUTH*", "jaw*"],
    )
    squint = face.Layer(
        {"browDown": [0, 2], "eyeBlink": 1}, mode="add", mask={"*": 1, "eye*": 0.25}
    )
    mixed = face.mix(base, talk, squint)
    assert_allclose(mixed.pop("browDown"), [0.5, 1])
    assert mixed == pytest.approx(
        {"mouthSmile": 0.5, "mouthPress": 0.2, "jawOpen": 0.5, "eyeBlink": 0.25}
    )


SPELLINGS = [
    lambda words: "_".join(words).upper(),
    lambda words: "".join(w.title() for w in words).replace("Left", "_L").replace("Right", "_R"),
    lambda words: "blendShape1.A14_" + "_".join(w.title() for w in words),
    lambda words: " ".join(words[-1:] + words[:-1]),
    lambda words: "".join(words),
    lambda words: ".".join(w[0].upper() if w in ("left", "right") else w for w in words),
]


@pytest.mark.parametrize("spell", SPELLINGS)
def test_all_52_names_are_found_in_any_usual_spelling(spell):
    words = [
        "".join(f" {c.lower()}" if c.isupper() else c for c in n).split() for n in face.ARKIT_NAMES
    ]
    theirs = list(map(spell, words))
    assert len(theirs) == 52
    assert face.match_names(face.ARKIT_NAMES, theirs[::-1]) == dict(
        zip(face.ARKIT_NAMES, theirs, strict=True)
    )


def test_a_missing_name_is_not_taken_for_a_longer_one():
    assert not face.match_names(["mouthLeft", "jawOpen"], ["mouthSmileLeft", "Left_Jaw_Open"])
    with pytest.raises(osteo.InputError, match="did you mean 'JawOpen'"):
        face.respell({"jawOpem": 1}, ["JawOpen"])


def test_lip_sync_is_smooth_closes_the_lips_and_rests_in_gaps():
    clip = face.lip_sync(CUES, face.default_visemes(VISEMES))
    at = clip.sample_shapes([0.35, 0.52, 1.2, 1.65, 9])
    assert_allclose(at["viseme_aa"][[0, 2, 3, 4]], (1, 0, 0, 0), atol=1e-9)
    assert at["viseme_PP"][1] > 0.9
    assert at["viseme_U"][3] == 1
    values = np.array(list(clip.sample_shapes(np.arange(0, 2, 0.002)).values()))
    assert values.min() >= 0
    assert values.sum(axis=0).max() <= 1 + 1e-9
    assert np.abs(np.diff(values)).max() < 0.1


def test_the_table_can_be_edited_down_to_one_sound():
    table = face.default_visemes(face.ARKIT_NAMES) | {"M": {"hum": 1}}
    values = face.lip_sync(CUES, table).sample_shapes([0.35, 0.52])
    assert (values["jawOpen"][0], round(values["hum"][1])) == (0.5, 1)
    assert face.default_visemes(["Fcl_MTH_A", "vrc.v_ou"])["aa"] == {"Fcl_MTH_A": 1}
    with pytest.raises(osteo.InputError, match="'QQ' is unknown"):
        face.lip_sync([(0, 1, "QQ")], table)
    with pytest.raises(osteo.InputError, match="no shapes for visemes"):
        face.default_visemes(["Key 1"])


def test_a_corrective_is_not_taken_for_the_shape_that_it_is_named_after():
    assert not face.match_names(["mouthClose", "jawOpen"], ["eyeBlink_mouthClose", "Fix_jawOpen"])


@pytest.mark.parametrize(("sound", "like"), [("t͡ʃ", "CH"), ("ɾ̃", "D"), ("AX-H", "AH"), ("ɱ", "M")])
def test_rarer_spellings_of_sounds_are_known(sound, like):
    table = face.default_visemes(face.ARKIT_NAMES)
    own, usual = (face.lip_sync([(0, 1, s)], table).shapes for s in (sound, like))
    assert {n: t.values.max() for n, t in own.items()} == {
        n: t.values.max() for n, t in usual.items()
    }
