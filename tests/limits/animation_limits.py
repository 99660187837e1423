"""The limits on an `Animator` and its clips."""

from gltf import Model
from limit import Limit
from sources import BUILD, scene


def animated(model: Model, top_nodes: list[int]) -> list[str]:
    model.save(top_nodes)
    scene('(prefab: "model.gltf", components: [Animator])')
    return BUILD


def add_nodes(model: Model, count: int) -> list[int]:
    return [model.add("nodes", {"name": f"N{number}"}) for number in range(count)]


def animated_nodes(count: int) -> list[str]:
    model = Model()
    nodes = add_nodes(model, count)
    model.clip("Slide", nodes)
    return animated(model, nodes)


def skin_joints(count: int) -> list[str]:
    model = Model()
    joints = add_nodes(model, count)
    primitive = model.triangle()
    primitive["attributes"]["JOINTS_0"] = model.add("accessors", {"componentType": 5121, "type": "VEC4", "count": 3})
    primitive["attributes"]["WEIGHTS_0"] = model.floats("VEC4", [1, 0, 0, 0] * 3)
    skinned = model.add("nodes", {"mesh": model.mesh(primitive), "skin": model.add("skins", {"joints": joints})})
    return animated(model, [*joints, skinned])


def add_morphed_node(model: Model, targets: int) -> int:
    primitive = model.triangle()
    primitive["targets"] = [model.triangle()["attributes"]] * targets
    return model.add("nodes", {"mesh": model.mesh(primitive)})


def morph_targets(count: int) -> list[str]:
    model = Model()
    return animated(model, [add_morphed_node(model, count)])


def channels(count: int) -> list[str]:
    # An animator has too few joints to reach the limit, so the clip is in a library, which may have more nodes.
    library = Model()
    nodes = add_nodes(library, count)
    library.clip("Slide", nodes)
    library.save(nodes, "library")
    model = Model()
    model.save(add_nodes(model, 1))
    scene('(prefab: "model.gltf", components: [Animator(libraries: ["library.gltf"])])')
    return BUILD


def frames_of_curves(frames: int) -> list[str]:
    model = Model()
    nodes = add_nodes(model, 1024)
    model.clip("Slide", nodes, frames)
    return animated(model, nodes)


def frames_of_joints(frames: int) -> list[str]:
    # Only the leaf moves, but its 255 ancestors are joints too.
    model = Model()
    node = model.add("nodes", {"name": "Leaf"})
    model.clip("Slide", [node], frames)
    for _ in range(255):
        node = model.add("nodes", {"children": [node]})
    return animated(model, [node])


LIMITS = [
    Limit("animator: animated nodes", 4096, animated_nodes, "limit of 4096"),
    Limit("animator: a skin's joints", 4096, skin_joints, "limit is 4096"),
    Limit("animator: morph targets", 16384, morph_targets, "limit of 16384"),
    Limit("clip: nodes of 3 channels", 16384 // 3, channels, "limit is 16384"),
    Limit("clip: frames of 1,024 curves", 2**23 // 1024, frames_of_curves, "8388608 frames", is_cheap=False),
    Limit("clip: frames of 256 joints", 2**26 // 256, frames_of_joints, "67108864 of joints", is_cheap=False),
]
