"""Jobs that rewrite sources."""

from job import Job
from projects import collected_items, placed_prefab_files, siblings
from sources import THREADS, numbered, scene

FORMAT = ["fmt", "scenes", *THREADS]
RENAME = ["rename", *THREADS, "scenes"]
MOVE = ["mv", *THREADS, "scenes"]


def fmt_objects(count: int) -> list[list[str]]:
    siblings('(name:"Guard@",/* Awake. */position:(@,0,0),components:[Health(current:@)])', count)
    return [FORMAT]


def fmt_files(count: int) -> list[list[str]]:
    placed_prefab_files(count)
    return [FORMAT]


def rename_object(count: int) -> list[list[str]]:
    siblings('(name: "Guard@", components: [Follow(target: Object("Top/Guard@"))])', count)
    return [[*RENAME, "object", "main.subscene.ron", "Top", "Summit"]]


def rename_overridden(count: int) -> list[list[str]]:
    placed_prefab_files(1)
    scene(numbered('(name: "Prop@", prefab: "props/0.prefab.ron", overrides: { "Lid": (scale: 2) })', count))
    return [[*RENAME, "object", "props/0.prefab.ron", "Lid", "Cover"]]


def rename_component(count: int) -> list[list[str]]:
    placed_prefab_files(count)
    return [[*RENAME, "component", "Health", "Life"]]


def rename_field(count: int) -> list[list[str]]:
    siblings("(components: [Health(current: @)])", count)
    return [[*RENAME, "field", "Health.current", "left"]]


def mv_prefabs(count: int) -> list[list[str]]:
    placed_prefab_files(count)
    return [[*MOVE, "props", "furniture"]]


def mv_assets(count: int) -> list[list[str]]:
    collected_items(count)
    return [[*MOVE, "items", "goods"]]


JOBS = [
    Job(fmt_objects, 20000),
    Job(fmt_files, 200),
    Job(rename_object, 10000),
    Job(rename_overridden, 8000),
    Job(rename_component, 300),
    Job(rename_field, 10000),
    # With fewer, the time that it takes to flush each file hides work that is quadratic.
    Job(mv_prefabs, 600),
    Job(mv_assets, 300),
]
