"""Reading meshes with no skeleton: OBJ, PLY and STL."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import shapes
from support.gltf_kit import rebind
from support.small_files import FILES, POINTS


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_house(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    saved = rebind(tmp_path / name, tmp_path / "out.glb", skeleton=shapes.two_bones())
    [(primitive, _)] = saved.skinned()
    points = saved.array(primitive["attributes"]["POSITION"])
    assert sorted(map(tuple, points.tolist())) == sorted(POINTS)
    a, b, c = points[saved.array(primitive["indices"]).reshape(-1, 3).T]
    assert_allclose(np.cross(b - a, c - a), [(0, 0, 1)] * 3)
    if not name.lower().endswith("stl"):
        assert_allclose(
            saved.array(primitive["attributes"]["COLOR_0"])[0], (1, 0.216, 0), atol=3e-3
        )
