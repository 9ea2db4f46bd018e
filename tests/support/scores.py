"""How near each character of the corpus comes to its artist's weights: the mean L1 by vertex.

After retraining, record the scores anew with `PYTHONPATH=tests python -m support.scores CORPUS`.
"""

import functools
import json
import sys
import tempfile
from pathlib import Path

import numpy as np

import osteo
from support.gltf_kit import File, rebind

RECORD = Path(__file__).with_suffix(".json")
MARGIN = 0.02


@functools.cache
def recorded():
    return json.loads(RECORD.read_text())


def wild_scores(corpus):
    for path in sorted((corpus / "wild").glob("*/*.npz")):
        with np.load(path) as stored:
            artist = np.zeros((len(stored["vertices"]), len(stored["heads"])), np.float32)
            np.add.at(artist, (np.arange(len(artist))[:, None], stored["joints"]), stored["values"])
            names, deform = stored["names"].tolist(), artist.max(axis=0) > 0.05
            bones = osteo.Skeleton(stored["heads"], stored["parents"], names=names, deform=deform)
            ours = osteo.auto_weights(osteo.Mesh(stored["vertices"], stored["faces"]), bones)
        yield path.stem, np.abs(ours.to_dense() - artist).sum(axis=1).mean()


def distance_between(before, after):
    """Returns the mean L1 distance between the weights of two otherwise equal glTF files."""
    distances = []
    for (old, _), (new, skin) in zip(before.skinned(), after.skinned(), strict=True):
        difference = after.dense(new, skin)
        rows = np.arange(len(difference))[:, None]
        np.subtract.at(difference, (rows, before.sets(old, "JOINTS")), before.sets(old, "WEIGHTS"))
        distances.append(np.abs(difference).sum(axis=1))
    return np.concatenate(distances).mean()


def gltf_scores(corpus):
    with tempfile.TemporaryDirectory() as scratch:
        for path in sorted((corpus / "characters").glob("*.glb")):
            yield path.stem, distance_between(File(path), rebind(path, Path(scratch, "out.glb")))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    scores = {
        name: round(float(l1), 3) for name, l1 in (*gltf_scores(folder), *wild_scores(folder))
    }
    RECORD.write_text(json.dumps(scores, indent=0) + "\n")
