"""What the add-on keeps in a .blend, and the properties that its widgets edit."""

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import bpy
from bpy import props

from . import project
from .project import Current
from .schema import Json, named
from .values import Slot, key_of, parse, slot_at

HOLDER_TYPES = [bpy.types.Object, bpy.types.Collection, bpy.types.Mesh, bpy.types.Material]
INT_LIMIT = 2**31 - 1
# Later versions must be told that a path may start with `//`, at the .blend.
PATH_OPTIONS: set[Any] = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()

Choices = list[tuple[str, str, str]]
# Blender keeps no reference to the strings of a menu that is made on demand.
_kept_choices: dict[str, Choices] = {}


def kept(choices: Choices) -> Choices:
    return _kept_choices.setdefault(repr(choices), choices)


def _slot(row: "Row") -> Slot | None:
    return slot_at(Current.schema, key_of(row)) if Current.schema else None


def shown(row: "Row") -> Json:
    slot = _slot(row)
    stored = parse(row.stored)
    return stored if slot is None or (stored is not None and slot.fits(stored)) else slot.initial()


def _store(row: "Row", value: Json) -> None:
    row.stored = json.dumps(value, ensure_ascii=False)


def _short(number: float) -> float:
    """Widgets have 32 bits, in which 0.1 is 0.10000000149."""
    return float(f"{number:.7g}")


def _getter(kinds: type | tuple[type, ...], otherwise: Json) -> Callable[["Row"], Json]:
    """Blender also reads the widgets that a row does not show."""

    def get(row: "Row") -> Json:
        value = shown(row)
        return type(otherwise)(value) if isinstance(value, kinds) else otherwise

    return get


def _get_whole(row: "Row") -> int:
    value = shown(row)
    return max(-INT_LIMIT, min(int(value), INT_LIMIT)) if isinstance(value, int | float) else 0


def _set_whole(row: "Row", value: int) -> None:
    slot = _slot(row)
    limits = slot.type if slot else {}
    _store(row, max(limits.get("min", value), min(value, limits.get("max", value))))


def _lanes_getter(count: int, convert: Callable[[Json], Json], filler: Json) -> Callable[["Row"], Json]:
    def get(row: "Row") -> Json:
        value = shown(row)
        lanes = [convert(lane) for lane in value if isinstance(lane, int | float)] if isinstance(value, list) else []
        return (lanes + [filler] * count)[:count]

    return get


def _set_lanes(row: "Row", lanes: Sequence[float]) -> None:
    slot = _slot(row)
    count = len(lanes) if slot is None or slot.kind == "color" else slot.type.get("lanes", 3)
    _store(row, [lane if isinstance(lane, int) else _short(lane) for lane in lanes[:count]])


def _variants(row: "Row", context: bpy.types.Context | None) -> Choices:
    slot = _slot(row)
    variants = slot.members if slot and slot.kind == "enum" else []
    return kept([(variant.name, variant.name, variant.doc) for variant in variants] or [("-", "", "")])


def _get_variant(row: "Row") -> int:
    slot = _slot(row)
    variant = slot and named(slot.members, shown(row))
    return slot.members.index(variant) if slot and variant else 0


def _set_variant(row: "Row", position: int) -> None:
    name = _variants(row, None)[position][0]
    key = key_of(row)
    # Rows may not be removed while one is being set, so those of the other variant are only emptied.
    for other in settings_of(row.id_data).rows:
        own = key_of(other)
        if len(own) > len(key) and own[: len(key)] == key and own[len(key)] != name:
            other.stored = ""
    _store(row, name)


def _get_file(row: "Row") -> str:
    path = _getter(str, "")(row)
    return os.path.normpath(f"{Current.folder}/{path}") if path and Current.folder else path


def _set_file(row: "Row", typed: str) -> None:
    """It is kept from the scenes folder, so that it holds on every machine."""
    if typed and Current.folder:
        path = Current.folder / bpy.path.abspath(typed)
        is_from_scenes = not path.exists() and typed.startswith("/") and Path(f"{Current.folder}{typed}").exists()
        typed = typed if is_from_scenes else "/" + Path(os.path.relpath(path, Current.folder)).as_posix()
    _store(row, typed)


def _present_path(prefab: str) -> str:
    return Current.schema.present_path(prefab) if Current.schema else prefab


def _prefabs(holder: Any, context: bpy.types.Context, typed: str) -> list[str]:
    return Current.schema.prefabs if Current.schema else []


def _set_prefab(row: "Row", path: str) -> None:
    row.target = None
    row.stored = json.dumps("/" + path.lstrip("/")) if path else ""


def _note_target(row: "Row", context: bpy.types.Context) -> None:
    """If the object is deleted, Blender clears the pointer, and this is what shows that there was one."""
    row.stored = json.dumps({"object": row.target.name}) if row.target else ""


def _get_raw(row: "Row") -> str:
    value = shown(row)
    return value if isinstance(value, str) else json.dumps(value)


class Row(bpy.types.PropertyGroup):
    """`values.py` describes the first two. The others keep nothing, and are the widgets for those."""

    stored: props.StringProperty()
    target: props.PointerProperty(name="Object", type=bpy.types.Object, update=_note_target)

    tick: props.BoolProperty(name="Value", get=_getter(bool, False), set=_store)
    whole: props.IntProperty(name="Value", get=_get_whole, set=_set_whole)
    number: props.FloatProperty(
        name="Value", precision=3, get=_getter((int, float), 0.0), set=lambda row, value: _store(row, _short(value))
    )
    text: props.StringProperty(name="Value", get=_getter(str, ""), set=_store)
    numbers: props.FloatVectorProperty(name="Value", size=4, get=_lanes_getter(4, float, 0.0), set=_set_lanes)
    wholes: props.IntVectorProperty(name="Value", size=4, get=_lanes_getter(4, int, 0), set=_set_lanes)
    rgb: props.FloatVectorProperty(
        name="Colour", subtype="COLOR", min=0, soft_max=1, get=_lanes_getter(3, float, 1.0), set=_set_lanes
    )
    rgba: props.FloatVectorProperty(
        name="Colour", subtype="COLOR", size=4, min=0, soft_max=1, get=_lanes_getter(4, float, 1.0), set=_set_lanes
    )
    variant: props.EnumProperty(name="Value", items=_variants, get=_get_variant, set=_set_variant)
    file: props.StringProperty(name="File", subtype="FILE_PATH", options=PATH_OPTIONS, get=_get_file, set=_set_file)
    prefab: props.StringProperty(
        name="Prefab", search=_prefabs, get=lambda row: _present_path(_getter(str, "")(row)), set=_set_prefab
    )
    raw: props.StringProperty(
        name="Value", description="Text, or JSON", get=_get_raw, set=lambda row, text: _store(row, parse(text))
    )


class Settings(bpy.types.PropertyGroup):
    """Of an object, a collection, a mesh or a material."""

    rows: props.CollectionProperty(type=Row)

    is_static: props.BoolProperty(name="Static", description="It and its children never move, which is cheaper")
    is_active: props.BoolProperty(name="Active", description="If not, it starts switched off", default=True)
    is_linked: props.BoolProperty(name="Linked", description="Its children are destroyed and switched off with it")
    section: props.EnumProperty(
        name="Section",
        description="What it is loaded and unloaded with",
        items=[
            ("PARENT", "Parent's", "The same as its parent"),
            ("NUMBER", "Number", "The section that has this number"),
            ("GRID", "Grid", "The cell of the scene's grid that it starts in"),
        ],
    )
    section_number: props.IntProperty(name="Number", min=0)

    casts_shadows: props.BoolProperty(name="Casts Shadows", default=True)
    receives_shadows: props.BoolProperty(name="Receives Shadows", default=True)
    light_casts_shadows: props.BoolProperty(name="Casts Shadows", description="Each such light is costly to draw")
    collider: props.EnumProperty(
        name="Collider",
        description="A shape that is made from its own mesh",
        items=[
            ("NONE", "None", ""),
            ("FittedBox", "Box", "The box around it"),
            ("ConvexHull", "Convex Hull", "As if it were wrapped in film"),
            ("ConvexParts", "Convex Parts", "Several hulls, for something hollow that moves"),
            ("TriangleMesh", "Mesh", "Every triangle, for something that stands still"),
        ],
    )
    prefab: props.StringProperty(name="Prefab", description="The game places this in its stead", search=_prefabs)

    # `history.py` describes these.
    exported_path: props.StringProperty(options={"HIDDEN"})
    former_paths: props.StringProperty(options={"HIDDEN"})


def _forget_schema() -> None:
    """With no status, a panel asks for it again."""
    Current.schema = None
    session().status = ""


def _forget_project(level: "Level", context: bpy.types.Context) -> None:
    Current.folder = None
    _forget_schema()


class Level(bpy.types.PropertyGroup):
    is_level: props.BoolProperty(name="Export on Save")
    folder: props.StringProperty(
        name="Scenes Folder",
        description="Leave it empty to use the one that is near this file",
        subtype="DIR_PATH",
        options=PATH_OPTIONS,
        update=_forget_project,
    )
    output: props.StringProperty(name="File", description="In the scenes folder. Leave it empty for this file's name")


class Problem(bpy.types.PropertyGroup):
    """Its name is its message."""

    is_error: props.BoolProperty()
    # Names, from the object in the scene to the one within its instances.
    objects: props.StringProperty(default="[]")


def _project_option(name: str, title: str, description: str, subtype: Any) -> Any:
    def get(session: "Session") -> str:
        return project.option(Current.folder, name) if Current.folder else ""

    def put(session: "Session", path: str) -> None:
        if Current.folder:
            project.set_option(Current.folder, name, path)
            _forget_schema()

    return props.StringProperty(
        name=title, description=description, subtype=subtype, options=PATH_OPTIONS, get=get, set=put
    )


class Session(bpy.types.PropertyGroup):
    """What is not saved in the file."""

    problems: props.CollectionProperty(type=Problem)
    status: props.StringProperty()
    program: _project_option("program", "Bake", "This game's own `bake`, if it has one", "FILE_PATH")
    assets: _project_option("assets", "Assets Folder", "What the game gives `bake` as `--assets`", "DIR_PATH")


CLASSES = [Row, Settings, Level, Problem, Session]
_ATTACHED = [
    *[(holder, "subscene", Settings) for holder in HOLDER_TYPES],
    (bpy.types.Scene, "subscene_level", Level),
    (bpy.types.WindowManager, "subscene", Session),
]


def attach() -> None:
    for owner, name, group in _ATTACHED:
        setattr(owner, name, props.PointerProperty(type=group))


def detach() -> None:
    for owner, name, _ in _ATTACHED:
        delattr(owner, name)


def settings_of(holder: Any) -> Settings:
    settings: Settings = holder.subscene
    return settings


def level_of(scene: Any) -> Level:
    level: Level = scene.subscene_level
    return level


def session() -> Session:
    manager: Any = bpy.context.window_manager
    found: Session = manager.subscene
    return found


def is_editable(holder: Any) -> bool:
    return holder.library is None and holder.override_library is None
