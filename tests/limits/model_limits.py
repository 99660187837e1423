"""The limits on glTF files."""

from gltf import Json, Model
from limit import Limit
from process import GIB
from sources import BUILD, declare, scene, scene_with, write_sparse

INSPECT = ["inspect", "scenes/model.gltf"]
POINTS = 0
UNPACKS = "unpack to more than"


def placed(model: Model, top_nodes: list[int]) -> list[str]:
    model.save(top_nodes)
    scene('(prefab: "model.gltf")')
    return BUILD


def points(model: Model, count: int) -> Json:
    return {"mode": POINTS, "attributes": {"POSITION": model.zeroes("VEC3", count)}}


def inspected_file(size: int) -> list[str]:
    write_sparse("model.gltf", size)
    return INSPECT


def elements(count: int) -> list[str]:
    # No one accessor is past the limit on those with no view.
    model = Model()
    primitives = []
    for start in range(0, count, 2**24):
        primitives.append(points(model, min(2**24, count - start)))
    return placed(model, [model.add("nodes", {"mesh": model.mesh(*primitives)})])


def instances(count: int) -> list[str]:
    model = Model()
    attributes = {
        "TRANSLATION": model.zeroes("VEC3", count),
        "ROTATION": model.zeroes("VEC4", count),
        "SCALE": model.zeroes("VEC3", count),
    }
    node = {"extensions": {"EXT_mesh_gpu_instancing": {"attributes": attributes}}}
    return placed(model, [model.add("nodes", node)])


def decompressed_view(count: int) -> list[str]:
    model = Model()
    primitive = model.triangle()
    # The size that it claims must be refused before its bytes, which are not meshopt's, are looked at.
    compressed = {"buffer": 0, "byteLength": 36, "byteStride": 16, "mode": "ATTRIBUTES"}
    compressed["count"] = count + len(model.buffer)
    model.lists["bufferViews"][0]["extensions"] = {"EXT_meshopt_compression": compressed}
    return placed(model, [model.add("nodes", {"mesh": model.mesh(primitive)})])


def copied_extras(nodes: int) -> list[str]:
    declare('"Note": (fields: { "text": Blob(String) })')
    model = Model()
    mesh = model.add("meshes", {"primitives": [model.triangle()], "extras": {"Note": {"text": "x" * 2**20}}})
    return placed(model, [model.add("nodes", {"mesh": mesh}) for _ in range(nodes)])


def value_levels(levels: int) -> list[str]:
    # No declared type is this deep, and none can contain itself, so only the dots in an extra's name reach the limit.
    declare('"Note": (fields: { "text": U8 })')
    model = Model()
    return placed(model, [model.add("nodes", {"extras": {"Note" + ".text" * levels: 1}})])


def accessor_with_no_view(count: int) -> list[str]:
    model = Model()
    return placed(model, [model.add("nodes", {"mesh": model.mesh(points(model, count))})])


def node_levels(levels: int) -> list[str]:
    model = Model()
    node = model.add("nodes", {"mesh": model.mesh(model.triangle())})
    for _ in range(levels - 1):
        node = model.add("nodes", {"children": [node]})
    return placed(model, [node])


def coordinate_sets(count: int) -> list[str]:
    model = Model()
    primitive = model.triangle()
    for number in range(count):
        primitive["attributes"][f"TEXCOORD_{number}"] = model.zeroes("VEC2", 3)
    return placed(model, [model.add("nodes", {"mesh": model.mesh(primitive)})])


def joint_sets(count: int) -> list[str]:
    model = Model()
    primitive = model.triangle()
    joints = model.add("accessors", {"componentType": 5121, "type": "VEC4", "count": 3})
    weights = model.floats("VEC4", [1, 0, 0, 0] * 3)
    for number in range(count):
        primitive["attributes"][f"JOINTS_{number}"] = joints
        primitive["attributes"][f"WEIGHTS_{number}"] = weights
    joint = model.add("nodes", {"name": "Joint"})
    skin = model.add("skins", {"joints": [joint]})
    return placed(model, [joint, model.add("nodes", {"mesh": model.mesh(primitive), "skin": skin})])


def repeated_names(mebibytes: int) -> list[str]:
    model = Model()
    node = model.add("nodes", {"name": "n" * 2**20})
    # Any number of scenes may list one node. Each but the first repeats its name.
    model.lists["scenes"] = [{"nodes": [node]}] * (1 + mebibytes)
    return placed(model, [node])


def inspected_paths(mebibytes: int) -> list[str]:
    # Each path takes just under 1 MiB, as it starts with the top node's long name.
    model = Model()
    leaves = [model.add("nodes", {"name": f"{number:03}"}) for number in range(mebibytes - 1)]
    model.save([model.add("nodes", {"name": "n" * (2**20 - 16), "children": leaves})])
    return INSPECT


def merged(count: int) -> list[str]:
    model = Model()
    large = model.mesh(points(model, 2**16))
    single = model.mesh(points(model, 1))
    meshes = [large] * (count // 2**16) + [single] * (count % 2**16)
    model.save([model.add("nodes", {"mesh": mesh}) for mesh in meshes])
    scene_with('MeshRenderer(mesh: File("model.gltf"))')
    return BUILD


LIMITS = [
    Limit("file: an inspected model", 2 * GIB, inspected_file, "limit of 2147483648 bytes", is_cheap=False),
    Limit("levels: a value in an extra", 128, value_levels, "more than 128 levels", status=0),
    Limit("gltf: elements", 2**26, elements, UNPACKS, is_cheap=False),
    Limit("gltf: instances", 2**20, instances, UNPACKS, is_cheap=False),
    Limit("gltf: a decompressed view", 2**26, decompressed_view, UNPACKS, is_cheap=False),
    # The copies that are within the limit take 1 GiB.
    Limit("gltf: copied extras, in MiB", 1024, copied_extras, UNPACKS, is_cheap=False, memory=2 * GIB),
    Limit("gltf: an accessor with no view", 2**24, accessor_with_no_view, "16777216 elements", is_cheap=False),
    # A top node, and 500 levels below it.
    Limit("gltf: levels of nodes", 501, node_levels, "500 levels"),
    Limit("gltf: sets of coordinates", 32, coordinate_sets, "TEXCOORD_32", status=0),
    Limit("gltf: sets of joints", 32, joint_sets, "JOINTS_32", status=0),
    Limit("gltf: repeated names, in MiB", 64, repeated_names, "64 MiB"),
    Limit("gltf: inspected paths, in MiB", 256, inspected_paths, "limit of 268435456 bytes", is_cheap=False),
    Limit("gltf: merged vertices", 2**27, merged, "limit is 134217728", is_cheap=False),
]
