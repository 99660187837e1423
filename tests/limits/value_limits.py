"""The limits on types, values, components and blobs."""

from limit import Limit
from process import GIB
from sources import BUILD, CHECK, declare, nest, numbered, scene_with, write, write_sparse

# How much of a chunk is not for the components that an entity with no transform is given.
OWN_BYTES = 64


def type_levels(levels: int) -> list[str]:
    # The component is one level, and the number is another.
    declare('"Data": (fields: { "deep": ' + nest("Array(", "U8", ", 1)", levels - 2) + " })")
    scene_with("Data")
    return BUILD


def exported_levels(levels: int) -> list[str]:
    write(
        "bevy.components.ron",
        """Exported(command: "export", components: { "game::Tree": 1 }, types: {
            "game::Tree": Struct(has_default: false, fields: [("below", "List")]),
            "List": List("List"),
        })""",
    )
    scene_with("Tree(below: " + nest("[", "", "]", levels) + ")")
    return BUILD


def one_component(size: int) -> list[str]:
    declare(f'"Data": (fields: {{ "bytes": Array(U8, {size}) }})')
    scene_with("Data")
    return BUILD


def two_components(size: int) -> list[str]:
    declare(f'"A": (fields: {{ "bytes": Array(U8, 8192) }}), "B": (fields: {{ "bytes": Array(U8, {size - 8192}) }})')
    scene_with("A, B")
    return BUILD


def written_blob(elements: int) -> list[str]:
    # Each `()` stands for 64 KiB of zeroes. With the list's own header, 16,384 of them are past 1 GiB.
    declare('"Data": (fields: { "list": Blob(List(Struct({ "zeroes": Array(U64, 8192) }))) })')
    scene_with("Data(list: [" + "()," * elements + "])")
    return CHECK


def blob_of_files(mebibytes: int) -> list[str]:
    declare('"Data": (fields: { "files": Blob(List(Bytes)) })')
    write_sparse("data.bin", 1 << 20)
    scene_with("Data(files: [" + numbered('File("data.bin")', mebibytes) + "])")
    return CHECK


def variants(count: int) -> list[str]:
    declare('"Data": (fields: { "kind": Enum([' + numbered('"V@"', count) + "]) })")
    scene_with(f"Data(kind: V{count - 1})")
    return BUILD


def short_string(size: int) -> list[str]:
    # It is in a blob, as no component has room for it.
    declare(f'"Data": (fields: {{ "text": Blob(ShortString({size})) }})')
    scene_with(f'Data(text: "{"x" * size}")')
    return BUILD


LIMITS = [
    Limit("levels: a type", 64, type_levels, "more than 64 deep"),
    Limit("levels: an exported value", 60, exported_levels, "more than 60 deep"),
    Limit("components: one", 16384 - OWN_BYTES, one_component, "16 KiB"),
    Limit("components: two together", 16384 - OWN_BYTES, two_components, "16 KiB"),
    Limit("blob: written, in 64 KiB", 16383, written_blob, "limit of 1 GiB", is_cheap=False),
    # The blob's size is known only as it is written, into a list that doubles.
    Limit("blob: of files, in MiB", 4095, blob_of_files, "4 GiB", is_cheap=False, memory=9 * GIB),
    Limit("enum: variants", 256, variants, "256 variants"),
    Limit("short string: bytes", 65535, short_string, "65535"),
]
