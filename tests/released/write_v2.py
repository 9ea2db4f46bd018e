"""Wrote the files in v2/: the store of shapes and a glTF, each with two pose correctives.

Like those in v1/, they are never written again. This script is kept to show what they hold:

    PYTHONPATH=tests python tests/released/write_v2.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np

import osteo.io
from support import gltf_kit, shapes

if __name__ == "__main__":
    folder, file, cube = Path(sys.argv[1]), gltf_kit.two_joints(), shapes.cube()
    file.add_mesh(cube, *gltf_kit.nonsense(8), skin=0, name="Arm")
    asset = osteo.io.load(file.save(folder / "arm.glb"))
    rest, half, bent = osteo.rotations.from_vector(np.outer([0, 0.75, 1.5], (1, 0, 0)))
    asset.shapes = [
        osteo.BlendShapes(
            cube[0],
            {"half": np.tile((0.25, 0, 0), (8, 1)), "bent": np.tile((0, 0, 0.5), (8, 1))},
            pose_correctives={"half": ("B", half), "bent": ("B", bent)},
        )
    ]
    turning = {"B": osteo.Track([0, 0.2], [rest, bent])}
    asset.add_clip(osteo.Clip(asset.characters[0].skeleton, rotations=turning))
    asset.save(folder / "arm.glb")
    osteo.io.save_shapes(folder / "arm.shapes", asset.shapes[0])
