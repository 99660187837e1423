"""What the panels' buttons do."""

import json
from typing import Any

import bpy
from bpy import props
from bpy.types import Context

from . import export, history, project
from .nodes import Finding
from .project import Current, Failure
from .schema import Schema
from .storage import Choices, is_editable, kept, level_of, session, settings_of, shown
from .values import Key, Sheet, key_of, name_of, parse, remove_rows, slot_at

Result = set[Any]
UNDOABLE: set[Any] = {"REGISTER", "UNDO"}
NOT_UNDOABLE: set[Any] = {"REGISTER"}
ONLY_IN_PANELS: set[Any] = {"UNDO", "INTERNAL"}
HOLDERS = [(kind, kind.title(), "") for kind in ["OBJECT", "COLLECTION", "MESH", "MATERIAL"]]


def holder_in(context: Context, kind: str) -> Any:
    """The Properties editor names what it shows, which may be pinned. Elsewhere, that is the active object's."""
    item = context.object
    mesh = item.data if item and isinstance(item.data, bpy.types.Mesh) else None
    otherwise = {"MESH": mesh, "MATERIAL": item and item.active_material}
    return getattr(context, kind.lower(), None) or otherwise.get(kind)


class Action(bpy.types.Operator):
    bl_options = UNDOABLE

    def act(self, context: Context) -> None:
        raise NotImplementedError

    def execute(self, context: Context) -> Result:
        try:
            self.act(context)
        except (Failure, OSError) as failure:
            self.report({"ERROR"}, str(failure))
            return {"CANCELLED"}
        return {"FINISHED"}


class Refresh(Action):
    """Ask the game's `bake` for its components and prefabs again"""

    bl_idname = "subscene.refresh"
    bl_label = "Refresh Components"
    bl_options = NOT_UNDOABLE

    def act(self, context: Context) -> None:
        project.refresh(context.scene)
        export.show([], "")


class Export(Action):
    """Export this scene now, and check it"""

    bl_idname = "subscene.export"
    bl_label = "Export"

    def act(self, context: Context) -> None:
        history.record()
        if not export.export([context.scene]):
            raise Failure(session().problems[0].name)


class SetUp(Export):
    """Export this scene whenever the file is saved, and write a scene for the game to load if there is none"""

    bl_idname = "subscene.set_up"
    bl_label = "Make This a Level"

    def act(self, context: Context) -> None:
        output = export.output_of(context.scene)
        folder = project.scenes_folder(context.scene)
        is_placed = any(output.name.encode() in file.read_bytes() for file in folder.rglob("*.ron") if file.is_file())
        super().act(context)
        level_of(context.scene).is_level = True
        # The game must go on finding it if the .blend is renamed.
        level_of(context.scene).output = output.relative_to(folder.resolve()).with_suffix("").as_posix()
        scene_file = output.with_suffix(".subscene.ron")
        if not is_placed and not scene_file.exists():
            prefab = json.dumps(output.name, ensure_ascii=False)
            scene_file.write_text(f'Subscene(objects: [\n    (name: "Level", prefab: {prefab}),\n])\n', "utf-8")
            super().act(context)


class ForgetFormerNames(Action):
    """Drop every object's former names. Older saves, and overrides that use such a name, will no longer find the object"""

    bl_idname = "subscene.forget_former_names"
    bl_label = "Forget Former Names"

    def invoke(self, context: Context, event: bpy.types.Event) -> Result:
        return context.window_manager.invoke_confirm(self, event)

    def act(self, context: Context) -> None:
        history.forget()


class ShowProblem(Action):
    bl_idname = "subscene.show_problem"
    bl_label = "Select the Object"

    position: props.IntProperty(options={"HIDDEN"})

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        return str(session().problems[properties.position].name)

    def act(self, context: Context) -> None:
        names = json.loads(session().problems[self.position].objects)
        # Within an instance, the original cannot be selected unless its collection is in view.
        found: list[Any] = [context.view_layer.objects.get(name) for name in reversed(names)]
        item = next((each for each in found if each is not None), None)
        if item is None:
            raise Failure("The object is no longer in this scene" if names else "This is about no one object")
        if context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        for other in context.selected_objects:
            other.select_set(False)
        item.hide_set(False)
        item.select_set(True)
        context.view_layer.objects.active = item
        if item.name != names[-1]:
            self.report({"INFO"}, f"It is `{names[-1]}`, in the collection that this is an instance of")


class RowAction(Action):
    """It changes one holder's rows."""

    bl_options = ONLY_IN_PANELS

    def change(self, schema: Schema, rows: Any, key: Key) -> None:
        raise NotImplementedError

    def act(self, context: Context) -> None:
        properties: Any = self.properties
        holder = holder_in(context, properties.holder)
        if holder is None or not is_editable(holder):
            raise Failure("Select something that belongs to this file")
        schema = Current.schema or project.refresh(context.scene)
        Sheet(schema, settings_of(holder).rows).tidy()
        self.change(schema, settings_of(holder).rows, tuple(parse(properties.key) or ()))
        Sheet(schema, settings_of(holder).rows).tidy()
        if context.area:
            context.area.tag_redraw()


class OnRow:
    """Blender collects properties only from a base that is none of its own classes."""

    holder: props.EnumProperty(items=HOLDERS, options={"HIDDEN"})
    key: props.StringProperty(options={"HIDDEN"})

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        """A label has no tooltip, so the buttons beside it have its documentation."""
        key = tuple(parse(properties.key) or ())
        slot = slot_at(Current.schema, key) if Current.schema and key else None
        return "\n\n".join(filter(None, [slot.member.doc if slot else "", cls.__doc__]))


def _components(operator: Any, context: Context | None) -> Choices:
    components = Current.schema.components if Current.schema else []
    return kept([(component.name, component.name, component.doc) for component in components])


class AddComponent(OnRow, RowAction):
    """Add one of the game's components"""

    bl_idname = "subscene.add_component"
    bl_label = "Add Component"
    bl_property = "component"

    component: props.EnumProperty(items=_components)

    def invoke(self, context: Context, event: bpy.types.Event) -> Result:
        context.window_manager.invoke_search_popup(self)
        return {"RUNNING_MODAL"}

    def change(self, schema: Schema, rows: Any, key: Key) -> None:
        if name_of((self.component,)) not in rows:
            rows.add().name = name_of((self.component,))


class Remove(OnRow, RowAction):
    """Remove this, or let it have its default again"""

    bl_idname = "subscene.remove"
    bl_label = "Remove"

    def change(self, schema: Schema, rows: Any, key: Key) -> None:
        is_item = isinstance(key[-1], int) and any(each.slot.key == key for each in Sheet(schema, rows).fields())
        if is_item:
            _resize(rows, key[:-1], -1)
        remove_rows(rows, key)


class Discard(OnRow, RowAction):
    """Drop this value, which no longer fits its component"""

    bl_idname = "subscene.discard"
    bl_label = "Discard"

    def change(self, schema: Schema, rows: Any, key: Key) -> None:
        if len(key) == 1 and slot_at(schema, key) is None:
            remove_rows(rows, key)
        for row in rows:
            if key_of(row) == key:
                row.target = None
                row.stored = ""


class Set(OnRow, RowAction):
    """Give this a value of its own"""

    bl_idname = "subscene.set"
    bl_label = "Set"

    def change(self, schema: Schema, rows: Any, key: Key) -> None:
        row = rows[name_of(key)]
        row.stored = row.stored or json.dumps(shown(row))


def _resize(rows: Any, key: Key, by: int) -> None:
    row = rows[name_of(key)]
    row.stored = json.dumps({"count": shown(row)["count"] + by})


class AddItem(OnRow, RowAction):
    """Add an item to this list"""

    bl_idname = "subscene.add_item"
    bl_label = "Add Item"

    def change(self, schema: Schema, rows: Any, key: Key) -> None:
        _resize(rows, key, 1)


class CopyToSelected(OnRow, RowAction):
    """Give this component, with its values, to every other selected object"""

    bl_idname = "subscene.copy_to_selected"
    bl_label = "Copy to Selected"

    def change(self, schema: Schema, rows: Any, key: Key) -> None:
        copied = [(row.name, row.target, row.stored) for row in rows if key_of(row)[0] == key[0]]
        for item in bpy.context.selected_objects:
            if item != rows.id_data and is_editable(item):
                Sheet(schema, settings_of(item).rows).tidy()
                remove_rows(settings_of(item).rows, key)
                for name, target, stored in copied:
                    row = settings_of(item).rows.add()
                    row.name = name
                    row.target = target
                    row.stored = stored


def load_schema_soon() -> None:
    """A panel may not run a program, or change anything, while it is drawn."""

    def load() -> None:
        try:
            project.refresh(bpy.context.scene)
            export.show([], "")
        except Failure as failure:
            export.show([Finding(str(failure), is_error=True)], "No components", announces=False)

    if not session().status:
        bpy.app.timers.register(load)


CLASSES = [Refresh, Export, SetUp, ForgetFormerNames, ShowProblem]
CLASSES += [AddComponent, Remove, Discard, Set, AddItem, CopyToSelected]
