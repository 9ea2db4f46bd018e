"""Installs a zip and rigs a bare character: ZIP, the character's .npz, and the .npz to write."""

import sys

import bpy
import host
import numpy as np

archive, source, output = host.ARGUMENTS
host.install(archive)
assert "Zoë's profile" in sys.modules["osteo"].__file__

bpy.ops.wm.read_homefile(use_empty=True)
bare, mesh = np.load(source), bpy.data.meshes.new("Body")
mesh.from_pydata(bare["vertices"].tolist(), [], bare["faces"].tolist())
bpy.context.collection.objects.link(body := bpy.data.objects.new("Body", mesh))
bpy.context.view_layer.objects.active = body
body.select_set(True)
assert bpy.ops.osteo.auto_rig() == {"FINISHED"}

bones = body.modifiers[0].object.data.bones
weights = np.zeros((len(mesh.vertices), len(bones)))
for vertex in mesh.vertices:
    for one in vertex.groups:
        weights[vertex.index, bones.find(body.vertex_groups[one.group].name)] = one.weight
np.savez(output, names=bones.keys(), weights=weights)
host.finish()
