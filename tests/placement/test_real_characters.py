"""The shipped networks on the corpus's held-out characters, which none of them has seen."""

import json
from collections import defaultdict

import numpy as np

import osteo

LIMBS = ("UpperArm", "LowerArm", "Hand", "UpperLeg", "LowerLeg", "Foot")


def test_limbs_are_near_the_artists_with_no_axes_given(corpus):
    labels, errors = json.loads((corpus / "wild" / "roles.json").read_text()), defaultdict(list)
    for path in sorted((corpus / "wild" / "test").glob("*.npz")):
        if labels.get(path.stem, {}).get("body") != "humanoid":
            continue
        stored, label = np.load(path), labels[path.stem]
        skeleton = osteo.place_skeleton(osteo.Mesh(stored["vertices"], stored["faces"]))
        roles = {name: joint for name, joint in label["roles"].items() if name.endswith(LIMBS)}
        gaps = (
            skeleton.heads[list(map(skeleton.index, roles))] - stored["heads"][list(roles.values())]
        )
        height = np.ptp(stored["vertices"] @ label["rotation"][1])
        errors[path.stem.partition("__")[0]].append(np.linalg.norm(gaps, axis=1).mean() / height)
    assert len(errors) > 10
    assert np.median([np.mean(own) for own in errors.values()]) < 0.023
