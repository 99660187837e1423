"""Scenes folders that several jobs start from."""

from sources import declare, numbered, scene, write


def declare_components() -> None:
    declare("""
        "Follow": (fields: { "target": Entity }),
        "Health": (fields: { "current": F32 }),
        "Region": (kind: Chunk, fields: { "id": U32 }),
        "Data": (fields: { "bytes": Blob(Bytes) }),
        "Item": (is: Struct({ "damage": U32, "upgrade": Asset(Named("Item")) })),
        "Wields": (fields: { "item": Asset(Named("Item")) }),
    """)


def siblings(text: str, count: int) -> None:
    """A scene of objects inside a linked parent, `Top`, with each `@` replaced by the object's number."""
    declare_components()
    scene(f'(name: "Top", linked: true, usage: [], children: [{numbered(text, count)}])')


def many_scenes(count: int, guards: int = 5) -> None:
    declare_components()
    for number in range(count):
        scene(numbered(f'(name: "Guard@", components: [Health(current: {number})])', guards), f"levels/{number}")


def prefab_files(count: int) -> None:
    declare_components()
    for number in range(count):
        write(
            f"props/{number}.prefab.ron", f'Prefab(components: [Health(current: {number})], children: [(name: "Lid")])'
        )


def placed_prefab_files(count: int) -> None:
    prefab_files(count)
    siblings('(name: "Prop@", prefab: "props/@.prefab.ron")', count)


def collected_items(count: int) -> None:
    """Each item refers to the next, and the last to the first."""
    declare_components()
    for number in range(count):
        write(f"items/{number}.ron", f'(damage: {number}, upgrade: Asset("{(number + 1) % count}.ron"))')
    write("catalogue.collection.ron", 'Collection(assets: { "items/": "Item" })')
