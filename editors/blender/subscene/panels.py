"""The panels: one in the Properties editor for each kind of holder, and the level's in the 3D view's sidebar."""

import contextlib
import json
import textwrap
from typing import Any

import bpy
from bpy.types import Context, UILayout

from .operators import holder_in, load_schema_soon
from .project import Current
from .schema import Schema
from .storage import INT_LIMIT, is_editable, level_of, session, settings_of
from .values import Field, Key, Sheet, key_of, label_of, name_of

WIDGETS = {"bool": "tick", "float": "number", "text": "text", "enum": "variant", "file": "file", "prefab": "prefab"}
# Roughly, at a scale of 1.
PIXELS_PER_CHARACTER = 7
MOST_LINES = 6


def _wrapped(layout: UILayout, context: Context, text: str) -> None:
    """Blender cuts a long label short."""
    pixels = context.region.width / context.preferences.system.ui_scale if context.region else 0
    column = layout.column(align=True)
    for line in textwrap.wrap(text, max(30, int(pixels / PIXELS_PER_CHARACTER) - 6), max_lines=MOST_LINES):
        column.label(text=line, translate=False)


def _tidy_soon(schema: Schema, holder: Any) -> None:
    def tidy() -> None:
        # An undo may have replaced the holder meanwhile.
        with contextlib.suppress(ReferenceError):
            Sheet(schema, settings_of(holder).rows).tidy()
        for area in (area for window in bpy.context.window_manager.windows for area in window.screen.areas):
            area.tag_redraw()

    bpy.app.timers.register(tidy)


def _draw_widget(layout: UILayout, field: Field) -> None:
    slot = field.slot
    lanes = slot.type.get("lanes", 3)
    match slot.kind:
        case kind if kind in WIDGETS:
            # With no text, a tick box would not fill its line.
            layout.prop(field.row, WIDGETS[kind], text=" " if kind == "bool" else "")
        case "integer" if abs(field.value) <= INT_LIMIT and (field.is_set or slot.type["max"] < 2**32):
            layout.prop(field.row, "whole", text="")
        case "vector" | "rotation" if lanes <= 4:
            for lane in range(lanes):
                layout.prop(field.row, "wholes" if slot.type.get("whole") else "numbers", index=lane, text="")
        case "color":
            layout.prop(field.row, "rgba" if slot.type["alpha"] else "rgb", text="")
        case "object" | "entity":
            if not isinstance(field.value, str):
                layout.prop(field.row, "target", text="")
            if slot.kind == "entity" and not isinstance(field.value, dict):
                layout.prop(field.row, "prefab", text="", icon="FILE")
        case "list" | "map":
            layout.label(text=f"{field.value['count']} items")
        case "struct" | "tuple" | "entry":
            layout.label(text="")
        case _:
            layout.prop(field.row, "raw", text="")


class HolderPanel(bpy.types.Panel):
    bl_label = "Subscene"
    bl_space_type = "PROPERTIES"
    bl_region_type = "WINDOW"
    kind = ""

    @classmethod
    def poll(cls, context: Context) -> bool:
        return holder_in(context, cls.kind) is not None and holder_in(context, cls.kind) != context.scene.collection

    def button(self, layout: UILayout, operator: str, key: Key, icon: Any, text: str = "") -> None:
        properties = layout.operator(f"subscene.{operator}", text=text, icon=icon, emboss=bool(text))
        properties.holder = self.kind
        properties.key = name_of(key)

    def draw(self, context: Context) -> None:
        holder = holder_in(context, self.kind)
        layout = self.layout.column()
        layout.enabled = is_editable(holder)
        if self.kind in ("OBJECT", "COLLECTION"):
            self.draw_settings(layout.column(), holder)
        if Current.schema is None:
            load_schema_soon()
            draw_problems(layout, context)
            layout.operator("subscene.refresh", icon="FILE_REFRESH")
            return
        sheet = Sheet(Current.schema, settings_of(holder).rows)
        if is_editable(holder) and not sheet.is_tidy():
            _tidy_soon(Current.schema, holder)
        for component in sheet.components:
            self.draw_component(layout.box().column(), component)
        for row in sheet.misfits:
            box = layout.box().row()
            box.alert = True
            _wrapped(box, context, f"No longer fits: {label_of(key_of(row))} {row.stored}")
            self.button(box, "discard", key_of(row), "TRASH")
        self.button(layout, "add_component", (), "ADD", "Add Component")

    def draw_settings(self, layout: UILayout, holder: Any) -> None:
        settings = settings_of(holder)
        switches = layout.row()
        for name in ["is_static", "is_active", "is_linked"]:
            switches.prop(settings, name)
        layout.use_property_split = True
        layout.use_property_decorate = False
        names = ["section", *(["section_number"] if settings.section == "NUMBER" else [])]
        kind = getattr(holder, "type", None)
        if kind in ("MESH", "CURVE", "FONT", "SURFACE", "META"):
            names += ["collider", "casts_shadows", "receives_shadows"]
        names += {"LIGHT": ["light_casts_shadows"], "EMPTY": ["prefab"], "MESH": ["prefab"]}.get(kind or "", [])
        for name in names:
            layout.prop(settings, name)

    def draw_component(self, layout: UILayout, component: Field) -> None:
        key = component.slot.key
        heading = layout.row(align=True)
        heading.label(text=component.slot.member.name, icon="NODE", translate=False)
        if self.kind == "OBJECT":
            self.button(heading, "copy_to_selected", key, "DUPLICATE")
        self.button(heading, "remove", key, "X")
        for field in component.children if component.slot.kind == "struct" else [component]:
            self.draw_field(layout, field, 0)

    def draw_field(self, layout: UILayout, field: Field, depth: int) -> None:
        slot = field.slot
        # A misfit has a box of its own, and a widget here would write over it.
        if field.row is None or (field.row.stored and not field.is_set):
            return
        split = layout.split(factor=0.38, align=True)
        split.label(text="    " * depth + slot.member.name, translate=False)
        line = split.row(align=True)
        widget = line.row(align=True)
        widget.active = field.has_value
        _draw_widget(widget, field)
        if slot.kind in ("list", "map"):
            self.button(line, "add_item", slot.key, "ADD")
        if isinstance(slot.key[-1], int):
            self.button(line, "remove", slot.key, "REMOVE")
        elif len(slot.key) > 1:
            self.button(line, "remove" if field.is_set else "set", slot.key, "LOOP_BACK" if field.is_set else "DOT")
        for child in field.children:
            # A variant's fields follow its menu directly.
            for part in child.children if slot.kind == "enum" and child.slot.kind == "struct" else [child]:
                self.draw_field(layout, part, depth + 1)


def _holder_panel(kind: str, tab: str) -> type:
    return type(f"SUBSCENE_PT_{kind.lower()}", (HolderPanel,), {"kind": kind, "bl_context": tab})


def draw_problems(layout: UILayout, context: Context) -> None:
    for position, problem in enumerate(session().problems):
        box = layout.box()
        icon: Any = "CANCEL" if problem.is_error else "ERROR"
        if names := json.loads(problem.objects):
            box.operator(
                "subscene.show_problem", text=" › ".join(names), icon=icon, translate=False
            ).position = position
        else:
            box.label(text="Error" if problem.is_error else "Warning", icon=icon)
        _wrapped(box, context, problem.name)


class SidebarPanel(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Subscene"


class SUBSCENE_PT_level(SidebarPanel):
    bl_label = "Level"

    def draw(self, context: Context) -> None:
        layout = self.layout.column()
        level = level_of(context.scene)
        if Current.schema is None:
            load_schema_soon()
        layout.prop(level, "folder", text="Scenes", placeholder=str(Current.folder or ""))
        layout.prop(level, "output")
        if Current.folder:
            layout.prop(session(), "program", placeholder="bake")
            layout.prop(session(), "assets", text="Assets")
        layout.separator()
        if level.is_level:
            layout.prop(level, "is_level")
            layout.operator("subscene.export", icon="EXPORT")
        else:
            layout.operator("subscene.set_up", icon="PLAY")
        layout.operator("subscene.refresh", icon="FILE_REFRESH")
        layout.operator("subscene.forget_former_names")


class SUBSCENE_PT_problems(SidebarPanel):
    bl_label = "Problems"
    bl_ui_units_x = 18

    def draw(self, context: Context) -> None:
        self.layout.label(text=session().status)
        draw_problems(self.layout, context)


CLASSES = [
    _holder_panel("OBJECT", "object"),
    _holder_panel("COLLECTION", "collection"),
    _holder_panel("MESH", "data"),
    _holder_panel("MATERIAL", "material"),
    SUBSCENE_PT_level,
    SUBSCENE_PT_problems,
]
