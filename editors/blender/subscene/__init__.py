"""Blender as the level editor of a Subscene game. `docs/blender.md` is its manual.

schema       what `bake` says can be written
project      the scenes folder, and running `bake`
values       a component's values, by that schema
storage      the properties in the .blend, and their widgets
history      objects' former names
corrections  for where Blender's exporter goes wrong
nodes        from those properties to glTF extras
export       saving, and the bake's verdict
operators    what the buttons do
panels       what is drawn
"""

import bpy

from . import export, operators, panels, project, storage
from .nodes import ExportHooks

# Blender's glTF exporter looks for this name in every add-on.
glTF2ExportUserExtension = ExportHooks

CLASSES = [project.Preferences, *storage.CLASSES, *operators.CLASSES, *panels.CLASSES]


def register() -> None:
    for each in CLASSES:
        bpy.utils.register_class(each)
    storage.attach()
    for handlers, handler in export.HANDLERS:
        # Otherwise, opening a file would remove it.
        handlers.append(bpy.app.handlers.persistent(handler))


def unregister() -> None:
    for handlers, handler in export.HANDLERS:
        handlers.remove(handler)
    storage.detach()
    for each in reversed(CLASSES):
        bpy.utils.unregister_class(each)
