"""Opens each closed panel, for a mesh with shape keys and for a rig with a match of bones."""

from contextlib import suppress

import bpy
import window


def scenario():
    yield from window.settle()
    with window.in_view():
        rig = window.show_demo()
        source = rig.copy()
        source.name, source.location.x = "Mocap", -1.2
        bpy.context.collection.objects.link(source)
        source.select_set(True)
        assert bpy.ops.osteo.match_bones() == {"FINISHED"}
    skin = rig.children[0]
    skin.shape_key_add(name="Basis")
    skin.shape_key_add(name="jawOpen")
    yield from window.show_tab()
    panels = [getattr(bpy.types, name) for name in dir(bpy.types) if name.startswith("OSTEO_PT_")]
    panels = [panel for panel in panels if panel.bl_region_type == "UI"]
    assert len(panels) >= 5
    for panel in sorted(panels, key=lambda panel: not hasattr(panel, "bl_parent_id")):
        bpy.utils.unregister_class(panel)
    # A script cannot open a panel, so a subclass that starts open stands in for it.
    for panel in (panel for panel in panels if hasattr(panel, "bl_options")):
        twin = type(f"{panel.__name__}_open", (panel,), {"bl_options": set(), "bl_parent_id": ""})
        bpy.utils.register_class(twin)
        yield from window.settle()
        with suppress(TypeError):  # A panel that has nothing to show leaves no tab.
            yield from window.show_tab()
        for bpy.context.view_layer.objects.active in (skin, rig):
            yield from window.settle()
        if panel.bl_label == "Retarget":
            yield from window.picture("blender-retarget")
        bpy.utils.unregister_class(twin)


window.play(scenario())
