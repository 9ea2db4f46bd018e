"""How near each character of the corpus comes to its artist's weights: the mean L1 by vertex.

After retraining, record them anew with `python tests/scores.py CORPUS`.
"""

import functools
import json
import sys
from pathlib import Path

import numpy as np

import osteo
import osteo.io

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


def gltf_scores(corpus):
    for path in sorted((corpus / "characters").glob("*.glb")):
        distances = [
            np.abs(ours.to_dense() - artist.to_dense()).sum(axis=1)
            for one in osteo.io.load(path).characters
            for ours, artist in zip(
                osteo.auto_weights(one.meshes, one.skeleton), one.weights, strict=True
            )
        ]
        yield path.stem, np.concatenate(distances).mean()


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    scores = {
        name: round(float(l1), 3) for name, l1 in (*gltf_scores(folder), *wild_scores(folder))
    }
    RECORD.write_text(json.dumps(scores, indent=0) + "\n")
