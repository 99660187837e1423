"""The paths that objects have had, by which a running game, saves and overrides go on knowing them.

`exported_path` is an object's name below its parents' at the last save. `former_paths` is a JSON list, in which `../Door` is an old
name below the same parent, and `Frame/Door` a path from the top of the scene or of the object's collection.
"""

import json
import re

import bpy

from .storage import is_editable, settings_of
from .values import parse

# Renames at several levels multiply. The latest are kept.
MOST_PARENT_PATHS = 32


class Residents:
    """The objects that the file had when it was opened or last saved. `None` if the add-on was not enabled then."""

    uids: set[int] | None = None


def legal_name(name: str) -> str:
    """A scene gives `/`, `..`, `#1` and `Crate+1` meanings of their own."""
    name = name.replace("/", "_")
    return name + "_" if re.fullmatch(r"\.{0,2}|#[0-9]+|.*\+[0-9]+", name, re.DOTALL) else name


def _path(item: bpy.types.Object) -> str:
    names = []
    above: bpy.types.Object | None = item
    while above is not None:
        names.append(legal_name(above.name))
        above = above.parent
    return "/".join(reversed(names))


def former_paths(item: bpy.types.Object) -> list[str]:
    paths = parse(settings_of(item).former_paths)
    return [path for path in paths if isinstance(path, str)] if isinstance(paths, list) else []


def _known_paths(path: str, past: dict[str, list[str]]) -> list[str]:
    """Every path that a save may know an object by. `past` has each object's former paths, by the path that it had last."""
    parent, _, name = path.rpartition("/")
    formers = past.get(path, [])
    names = [former[3:] for former in formers if former.startswith("../")] + [name]
    prefixes = [f"{above}/" for above in _known_paths(parent, past)[-MOST_PARENT_PATHS:]] if parent else [""]
    return [former for former in formers if not former.startswith("../")] + [a + b for a in prefixes for b in names]


def note_residents() -> None:
    """An object that comes later is a duplicate, or is appended from another file. Either way, the past that it has is not its own."""
    # An undo can bring a deleted object back, so none is forgotten. No two objects in a session have one id.
    Residents.uids = (Residents.uids or set()) | {item.session_uid for item in bpy.data.objects}


def record() -> None:
    """Notes each rename, and each change of parent, since the last time."""
    # A duplicate has copies of its original's properties, and is the younger in this session.
    objects = sorted(filter(is_editable, bpy.data.objects), key=lambda item: item.session_uid)
    before: dict[bpy.types.Object | None, str] = {None: ""}
    claimed = set()
    for item in sorted(objects, key=lambda item: settings_of(item).exported_path != _path(item)):
        path = settings_of(item).exported_path
        if path and path not in claimed and (Residents.uids is None or item.session_uid in Residents.uids):
            claimed.add(path)
            before[item] = path

    past = {path: former_paths(item) for item, path in before.items() if item}
    for item in objects:
        formers = former_paths(item) if item in before else []
        old_parent, _, old_name = before.get(item, "").rpartition("/")
        # A parent that is linked from another file has no record here.
        parent_was = before.get(item.parent) if item.parent is None or is_editable(item.parent) else _path(item.parent)
        if old_name and parent_was != old_parent:
            formers = _known_paths(before[item], past)
        elif old_name and old_name != legal_name(item.name):
            formers.append(f"../{old_name}")
        settings_of(item).exported_path = _path(item)
        settings_of(item).former_paths = json.dumps(formers, ensure_ascii=False) if formers else ""
    note_residents()


def forget() -> None:
    for item in filter(is_editable, bpy.data.objects):
        settings_of(item).former_paths = ""
