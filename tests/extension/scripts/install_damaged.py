"""Installs a zip whose library cannot load, and prints what the user is told."""

import bpy
import host

try:
    host.install(host.ARGUMENTS[0])
    bpy.ops.preferences.addon_enable(module=host.MODULE)
except RuntimeError as error:
    print("\nmessage:", error)
assert not dir(bpy.ops.osteo)
host.finish()
