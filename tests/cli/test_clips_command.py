"""`osteo clips`."""

from pathlib import Path

import numpy as np

import osteo.io
from support.walkers import heads, walk


def test_a_folder_of_motions_is_looped_in_place_once(run):
    osteo.io.save_bvh("takes/walk.bvh", osteo.trim_clip(walk()[0], end=2))
    Path("options.toml").write_text('[clips]\nloop = true\nroot-motion = "remove"\nfps = 30\n')
    words = "clips", "takes", "-o", "out", "--config", "options.toml"
    assert "1 done" in run(*words).output
    points = heads(osteo.io.load_bvh("out/walk.bvh"))
    assert len(points) == 37
    assert np.abs(points[-1] - points[0]).max() < 1e-5
    assert "1 up to date" in run(*words).output


def test_a_refusal_writes_nothing(run):
    osteo.io.save_bvh("walk.bvh", walk()[0])
    result = run("clips", "walk.bvh", "--root-motion", "extract", "-o", "out.bvh")
    assert result.exit_code == 1
    assert "no root to carry" in result.output
    assert "`osteo export --engine`" in " ".join(result.output.split())
    assert not Path("out.bvh").exists()
