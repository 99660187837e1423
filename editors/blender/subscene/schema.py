"""What `bake components --json` prints. It is only ever data."""

import json
from dataclasses import dataclass
from typing import Any

Json = Any


@dataclass(frozen=True)
class Member:
    """A component, a field or a variant."""

    name: str
    type: dict[str, Json]
    aliases: tuple[str, ...] = ()
    doc: str = ""
    default: Json = None
    is_required: bool = False


def _member(described: dict[str, Json]) -> Member:
    return Member(
        name=described["name"],
        type=described["type"],
        aliases=tuple(described["aliases"]),
        doc=described["doc"],
        default=described.get("default"),
        is_required=described.get("required", False),
    )


def named(members: list[Member], name: Json) -> Member | None:
    """By its name, or else by one that it has had."""
    present = next((member for member in members if member.name == name), None)
    return present or next((member for member in members if name in member.aliases), None)


class Schema:
    def __init__(self, text: str) -> None:
        described = json.loads(text)
        self.components = [_member(component) for component in described["components"]]
        self._types = [[_member(member) for member in each["members"]] for each in described["types"]]
        self.prefabs: list[str] = ["/" + prefab["path"] for prefab in described["prefabs"]]
        self._moved = {"/" + was: "/" + prefab["path"] for prefab in described["prefabs"] for was in prefab["was"]}

    def members(self, of_type: dict[str, Json]) -> list[Member]:
        return self._types[of_type["id"]] if "id" in of_type else []

    def present_path(self, prefab: str) -> str:
        """Where a prefab is now, if `bake mv` has moved it."""
        return prefab if prefab in self.prefabs else str(self._moved.get(prefab, prefab))
