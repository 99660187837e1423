"""A holder's components, read by the schema.

They are stored as a flat list of rows. A row's name is its path as JSON, such as `["Health", "max"]`, and its `stored` is its value as
JSON, or empty for the default. Nothing in that depends on the schema, so a value outlives any change to its declaration.

| A row of this kind | Stores |
|---|---|
| struct, tuple | `{}`. Its fields have rows of their own. |
| enum | The variant's name. Its fields are below that name. |
| list, map | `{"count": n}`. An entry of a map has a `key` and a `value`. |
| object, entity | `{"object": name}`, and the object in `target`. Or a prefab's path. |
"""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from .schema import Json, Member, Schema, named

Key = tuple[str | int, ...]
Row = Any

MOST_ITEMS = 10_000
MOST_DEPTH = 32


def parse(text: str) -> Json:
    """Text that is not JSON stays text, and then fits little."""
    try:
        return json.loads(text) if text else None
    except (ValueError, RecursionError):
        return text


def key_of(row: Row) -> Key:
    steps = parse(row.name)
    is_sound = isinstance(steps, list) and steps and all(isinstance(step, str | int) for step in steps)
    return tuple(steps) if is_sound else (row.name,)


def name_of(key: Key) -> str:
    return json.dumps(key, ensure_ascii=False)


def label_of(key: Key) -> str:
    return ".".join(str(step) for step in key)


def _is_number(value: Json) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _are_numbers(value: Json, counts: list[int]) -> bool:
    return isinstance(value, list) and len(value) in counts and all(map(_is_number, value))


@dataclass(frozen=True)
class Slot:
    """A place for a value."""

    schema: Schema
    key: Key
    member: Member
    # Whether it has a value even if none is stored, as a list's element has.
    is_implied: bool = False

    @property
    def type(self) -> dict[str, Json]:
        """An option is what it holds, or nothing if that is not set."""
        inner = self.member.type
        while inner["kind"] == "option":
            inner = inner["of"]
        return inner

    @property
    def kind(self) -> str:
        return str(self.type["kind"])

    @property
    def members(self) -> list[Member]:
        if self.kind == "entry":
            return [Member("key", self.type["key"]), Member("value", self.type["of"])]
        return self.schema.members(self.type)

    def fits(self, value: Json) -> bool:
        match self.kind:
            case "bool":
                return isinstance(value, bool)
            case "integer":
                return _is_number(value) and value == int(value) and self.type["min"] <= value <= self.type["max"]
            case "float":
                return _is_number(value)
            case "text" | "file" | "prefab":
                return isinstance(value, str)
            case "vector":
                is_whole = self.type["whole"]
                return _are_numbers(value, [self.type["lanes"]]) and all(not is_whole or x == int(x) for x in value)
            case "rotation":
                return _are_numbers(value, [3])
            case "color":
                return _are_numbers(value, [3, 4]) and (self.type["alpha"] or value[3:] in ([], [1]))
            case "object" | "entity":
                return (isinstance(value, dict) and "object" in value) or (
                    self.kind == "entity" and isinstance(value, str)
                )
            case "enum":
                return named(self.members, value) is not None
            case "list" | "map":
                return isinstance(value, dict) and type(value.get("count")) is int and 0 <= value["count"] <= MOST_ITEMS
            case "struct" | "tuple" | "entry":
                return bool(value == {})
            case _:
                return True

    def initial(self) -> Json:
        """What its row starts with: its default if that is known, or else a zero."""
        default = self.member.default
        if self.kind in ("list", "map"):
            return {"count": len(default) if self.kind == "list" and isinstance(default, list) else 0}
        if self.kind == "color" and isinstance(default, str) and len(default) in (7, 9):
            lanes = [byte / 255 for byte in bytes.fromhex(default[1:])]
            return [x / 12.92 if x <= 0.04045 else ((x + 0.055) / 1.055) ** 2.4 for x in lanes[:3]] + lanes[3:]
        if self.kind == "enum" and isinstance(default, dict):
            default = next(iter(default), None)
        if default is not None and self.kind not in ("object", "entity") and self.fits(default):
            return default
        zeros: dict[str, Json] = {
            "bool": False,
            "integer": 0,
            "float": 0.0,
            "vector": [0] * self.type.get("lanes", 0),
            "rotation": [0, 0, 0],
            "color": [1, 1, 1],
            "enum": self.members[0].name if self.members else "",
            "object": None,
            "entity": None,
        }
        return zeros.get(self.kind, {} if self.kind in ("struct", "tuple", "entry") else "")

    def child(self, step: str | int) -> "Slot | None":
        """By a name, which may be a former one, or by a position."""
        default = self.member.default
        if self.kind in ("list", "map"):
            if not isinstance(step, int):
                return None
            element = self.type["of"] if self.kind == "list" else {**self.type, "kind": "entry"}
            default = default[step] if isinstance(default, list) and 0 <= step < len(default) else None
            return Slot(self.schema, (*self.key, step), Member(str(step), element, default=default), True)
        member = named(self.members, step)
        if member is None or len(self.key) > MOST_DEPTH:
            return None
        if isinstance(default, dict) and member.name in default:
            member = Member(member.name, member.type, member.aliases, member.doc, default[member.name])
        return Slot(self.schema, (*self.key, member.name), member, self.kind != "struct" or member.is_required)

    def children(self, value: Json) -> list["Slot"]:
        """Those that it has while its row stores `value`."""
        steps: list[str | int] = [member.name for member in self.members]
        if self.kind in ("list", "map"):
            steps = list(range(value["count"]))
        elif self.kind == "enum":
            steps = [value]
        slots = [slot for slot in map(self.child, steps) if slot is not None]
        # Most variants have no fields.
        return [slot for slot in slots if self.kind != "enum" or slot.members or slot.kind not in ("struct", "tuple")]


def slot_at(schema: Schema, key: Key) -> Slot | None:
    component = named(schema.components, key[0])
    slot = Slot(schema, (component.name,), component, True) if component else None
    for step in key[1:]:
        slot = slot and slot.child(step)
    return slot


@dataclass
class Field:
    """A slot as one holder has it."""

    slot: Slot
    # `None` until `Sheet.tidy` has run.
    row: Row
    # Whether a value is stored, and fits.
    is_set: bool
    # That, or else the initial one.
    value: Json
    children: list["Field"]

    @property
    def has_value(self) -> bool:
        return self.is_set or (self.slot.is_implied and self.slot.member.type["kind"] != "option")

    def descend(self) -> Iterator["Field"]:
        yield self
        for child in self.children:
            yield from child.descend()

    def to_json(self, path_to: Callable[["Field"], str]) -> Json:
        """As the importer reads it. `path_to` gives the path to the object that a field points to."""
        if not self.has_value:
            return None
        values = [child.to_json(path_to) for child in self.children]
        match self.slot.kind:
            case "struct":
                return {child.slot.key[-1]: value for child, value in zip(self.children, values) if child.has_value}
            case "tuple" | "entry" | "list":
                return values
            case "map":
                return {key if isinstance(key, str) else json.dumps(key): value for key, value in values}
            case "enum":
                variant = named(self.slot.members, self.value)
                name = variant.name if variant else self.value
                return {name: values[0]} if values else name
            case "object" | "entity" if isinstance(self.value, dict):
                return {"Object": path_to(self)}
            case "entity" if self.value:
                return {"Prefab": self.slot.schema.present_path(self.value)}
            case "prefab":
                return self.slot.schema.present_path(self.value) or None
            case "file" | "entity":
                return self.value or None
            case "color":
                return self.value[:3] if self.value[3:] == [1] else self.value
            case _:
                return self.value


class Sheet:
    """All of one holder's rows. Adding or removing a row outdates it."""

    def __init__(self, schema: Schema, rows: Any) -> None:
        self.schema = schema
        self.rows = rows
        self._by_key: dict[Key, Row] = {}
        for row in rows:
            slot = slot_at(schema, key_of(row))
            if slot is not None and (slot.key not in self._by_key or not self._by_key[slot.key].stored):
                self._by_key[slot.key] = row
        roots = [slot_at(schema, key) for key in self._by_key if len(key) == 1]
        self.components = [self._field(slot) for slot in roots if slot is not None]

        in_use = {field.row.name for field in self.fields() if field.is_set}
        # A component that has gone counts, though it has nothing stored.
        is_unknown = [slot_at(schema, key_of(row)) is None and len(key_of(row)) == 1 for row in rows]
        self.misfits: list[Row] = [
            row for row, unknown in zip(rows, is_unknown) if unknown or (row.stored and row.name not in in_use)
        ]

    def _field(self, slot: Slot) -> Field:
        row = self._by_key.get(slot.key)
        stored = parse(row.stored) if row else None
        is_set = stored is not None and slot.fits(stored)
        field = Field(slot, row, is_set, stored if is_set else slot.initial(), [])
        if field.has_value:
            field.children = [self._field(child) for child in slot.children(field.value)]
        return field

    def fields(self) -> Iterator[Field]:
        for component in self.components:
            yield from component.descend()

    def is_tidy(self) -> bool:
        return all(field.row and field.row.name == name_of(field.slot.key) for field in self.fields())

    def tidy(self) -> None:
        """Gives each field a row for its widget, under its present name, and drops the empty rows that none has."""
        misfits = {row.name for row in self.misfits}
        for field in self.fields():
            if field.row is not None and not (field.row.name in misfits and name_of(field.slot.key) in self.rows):
                if field.row.name in misfits:
                    misfits.add(name_of(field.slot.key))
                field.row.name = name_of(field.slot.key)
                if field.is_set and field.slot.kind == "enum" and (variant := named(field.slot.members, field.value)):
                    field.row.stored = json.dumps(variant.name)
        wanted = [name_of(field.slot.key) for field in self.fields()]
        kept = misfits.union(wanted)
        for position in reversed(range(len(self.rows))):
            if self.rows[position].name not in kept and not self.rows[position].stored:
                self.rows.remove(position)
        for name in wanted:
            if name not in self.rows:
                self.rows.add().name = name


def remove_rows(rows: Any, key: Key) -> None:
    """A row, and those below it. After an item of a list, the later ones move up."""
    depth = len(key) - 1
    for position in reversed(range(len(rows))):
        if key_of(rows[position])[: len(key)] == key:
            rows.remove(position)
    for row in rows:
        own = key_of(row)
        if own[:depth] == key[:depth] and len(own) > depth:
            step, removed = own[depth], key[depth]
            if isinstance(step, int) and isinstance(removed, int) and step > removed:
                row.name = name_of((*own[:depth], step - 1, *own[depth + 1 :]))
