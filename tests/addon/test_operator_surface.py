from support import surface
from support.scenes import bpy


def test_every_operator_and_its_properties_are_as_recorded():
    assert set(surface.operators(bpy)) == surface.recorded("bpy")
