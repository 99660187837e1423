"""The limits on files, names, objects and messages."""

from limit import Limit
from process import GIB
from sources import BUILD, CHECK, declare, nest, numbered, scene, scene_with, write, write_sparse


def ron_file(size: int) -> list[str]:
    write_sparse("main.subscene.ron", size)
    return CHECK


def ron_data_file(size: int) -> list[str]:
    declare('"Data": (fields: { "list": Blob(List(U8)) })')
    write_sparse("data.ron", size)
    scene_with('Data(list: File("data.ron"))')
    return CHECK


def other_file(size: int) -> list[str]:
    declare('"Data": (fields: { "bytes": Blob(Bytes) })')
    write_sparse("data.bin", size)
    scene_with('Data(bytes: File("data.bin"))')
    return CHECK


def field_name(size: int) -> list[str]:
    name = "f" * size
    declare(f'"Data": (fields: {{ "{name}": U8 }})')
    scene_with(f"Data({name}: 1)")
    return BUILD


def component_name(size: int) -> list[str]:
    name = "C" * size
    declare(f'"{name}": ()')
    scene_with(name)
    return BUILD


def variant_name(size: int) -> list[str]:
    name = "V" * size
    declare(f'"Data": (fields: {{ "kind": Enum(["{name}"]) }})')
    scene_with(f"Data(kind: {name})")
    return BUILD


def descendants(levels: int) -> str:
    return nest("(usage: [Dynamic], children: [", "(usage: [Dynamic])", "])", levels - 1)


def children(levels: int) -> list[str]:
    scene(descendants(levels))
    return BUILD


def children_through_prefab(levels: int) -> list[str]:
    # Neither file is too deep by itself. The prefab's root is the instance, so those two are one level.
    write("half.prefab.ron", "Prefab" + descendants(levels - 256))
    scene(nest("(children: [", '(prefab: "half.prefab.ron")', "])", 256))
    return BUILD


def prefabs(levels: int) -> list[str]:
    for level in range(1, levels):
        write(f"{level}.prefab.ron", f'Prefab(children: [(prefab: "{level + 1}.prefab.ron")])')
    write(f"{levels}.prefab.ron", "Prefab(usage: [Dynamic])")
    scene('(prefab: "1.prefab.ron")')
    return BUILD


def file_chain(files: int) -> list[str]:
    declare('"Data": (fields: { "list": Blob(List(U8)) })')
    for number in range(1, files):
        write(f"{number}.ron", f'File("{number + 1}.ron")')
    write(f"{files}.ron", "[1]")
    scene_with('Data(list: File("1.ron"))')
    return BUILD


def objects_by_prefabs(count: int) -> list[str]:
    # Prefab N has two of the one before, and so 2^N - 1 objects.
    write("1.prefab.ron", "Prefab(usage: [Dynamic])")
    for power in range(2, 25):
        half = f'(prefab: "{power - 1}.prefab.ron")'
        write(f"{power}.prefab.ron", f"Prefab(children: [{half}, {half}])")
    scene('(prefab: "24.prefab.ron"), ' + numbered("(usage: [Dynamic])", count - (2**24 - 1)))
    return CHECK


def objects_by_scatter(count: int) -> list[str]:
    write("leaf.prefab.ron", "Prefab(usage: [Dynamic])")
    # The object that scatters is one of them.
    scene_with(f'Scatter(prefabs: ["leaf.prefab.ron"], count: {count - 1}, size: (900, 900))')
    return CHECK


def objects_by_scatters(count: int) -> list[str]:
    # 4,096 objects that each scatter 4,095 are the limit, though no one of them is near it.
    write("leaf.prefab.ron", "Prefab(usage: [Dynamic])")
    write("clump.prefab.ron", 'Prefab(components: [Scatter(prefabs: ["leaf.prefab.ron"], count: 4095, size: (9, 9))])')
    scene(numbered('(prefab: "clump.prefab.ron")', 4096) + ", " + numbered("(usage: [Dynamic])", count - 2**24))
    return CHECK


def errors(count: int) -> list[str]:
    scene(numbered("(components: [Unknown@])", count))
    return CHECK


def warnings(count: int) -> list[str]:
    # `1,5` looks like a decimal comma.
    scene(numbered("(usage: [Dynamic], position: (1,5, @))", count))
    return CHECK


LIMITS = [
    Limit("file: a scene", GIB, ron_file, "limit is 1 GiB", is_cheap=False),
    Limit("file: RON data", GIB, ron_data_file, "limit is 1 GiB", is_cheap=False),
    Limit("file: any other", 2 * GIB, other_file, "limit is 2 GiB", is_cheap=False),
    Limit("name: a field", 1024, field_name, "1024 bytes"),
    Limit("name: a component", 1024, component_name, "1024 bytes"),
    Limit("name: a variant", 1024, variant_name, "1024 bytes"),
    Limit("levels: children", 512, children, "512 levels of children"),
    Limit("levels: children, through a prefab", 512, children_through_prefab, "512 levels of children"),
    Limit("levels: prefabs", 128, prefabs, "prefab depth limit is 128"),
    Limit("levels: a chain of files", 128, file_chain, "limit of 128"),
    Limit("objects: prefabs", 2**24, objects_by_prefabs, "16777216 objects", is_cheap=False),
    Limit("objects: a scatter", 2**24, objects_by_scatter, "16777216 objects", is_cheap=False),
    Limit("objects: many scatters", 2**24, objects_by_scatters, "16777216 objects", is_cheap=False),
    # A scene with 500 errors cannot succeed either.
    Limit("shown: errors", 500, errors, "only the first 500", is_cheap=False),
    Limit("shown: warnings", 500, warnings, "only the first 500", status=0),
]
