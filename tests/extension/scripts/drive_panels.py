"""Draws each panel open, for a mesh with shape keys and for a rig with a match of bones."""

import sys
from contextlib import suppress
from pathlib import Path

import bpy

sys.path.append(str(Path(__file__).parent))
from window import in_view, picture, play, settle, show_demo, show_tab


def scenario():
    yield from settle()
    with in_view():
        rig = show_demo()
        source = rig.copy()
        source.name, source.location.x = "Mocap", -1.2
        bpy.context.collection.objects.link(source)
        source.select_set(True)
        assert bpy.ops.osteo.match_bones() == {"FINISHED"}
    skin = rig.children[0]
    skin.shape_key_add(name="Basis")
    skin.shape_key_add(name="jawOpen")
    yield from show_tab()
    panels = [getattr(bpy.types, name) for name in dir(bpy.types) if name.startswith("OSTEO_PT_")]
    assert len(panels) >= 5
    for panel in sorted(panels, key=lambda panel: not hasattr(panel, "bl_parent_id")):
        bpy.utils.unregister_class(panel)
    for panel in panels:  # A script cannot open one, so a twin that starts open stands in.
        twin = type(f"{panel.__name__}_open", (panel,), {"bl_options": set(), "bl_parent_id": ""})
        bpy.utils.register_class(twin)
        yield from settle()
        with suppress(TypeError):  # A panel that has nothing to show leaves no tab.
            yield from show_tab()
        for bpy.context.view_layer.objects.active in (skin, rig):
            yield from settle()
        if panel.bl_label == "Retarget":
            yield from picture("blender-retarget")
        bpy.utils.unregister_class(twin)


play(scenario())
