"""Jobs that bake glTF models."""

from gltf import Model
from job import Job
from projects import declare_components
from sources import BUILD, numbered, scene


def place(model: Model, top_nodes: list[int]) -> list[list[str]]:
    declare_components()
    model.save(top_nodes)
    scene('(prefab: "model.gltf")')
    return [BUILD]


def nodes_with_extras(count: int) -> list[list[str]]:
    model = Model()
    mesh = model.mesh(model.triangle())
    nodes = []
    for number in range(count):
        extras = {"Health": {"current": number}, "static": True}
        nodes.append(model.add("nodes", {"name": f"N{number}", "mesh": mesh, "extras": extras}))
    return place(model, nodes)


def references_in_extras(count: int) -> list[list[str]]:
    model = Model()
    nodes = []
    for number in range(count):
        # This is how Blender writes a reference.
        target = {"name": f"N{(number + 1) % count}", "type": "Object"}
        nodes.append(model.add("nodes", {"name": f"N{number}", "extras": {"Follow": target}}))
    return place(model, nodes)


def unknown_extras(count: int) -> list[list[str]]:
    model = Model()
    return place(model, [model.add("nodes", {"extras": {f"note{number}": 1}}) for number in range(count)])


def parts_of_a_kit(count: int) -> list[list[str]]:
    model = Model()
    nodes = []
    for number in range(count):
        nodes.append(model.add("nodes", {"name": f"N{number}", "mesh": model.mesh(model.triangle())}))
    model.save(nodes)
    scene(numbered('(prefab: "model.gltf#N@")', count))
    return [BUILD]


def animators(count: int) -> list[list[str]]:
    model = Model()
    nodes = [model.add("nodes", {"name": f"N{number}"}) for number in range(4)]
    model.clip("Slide", nodes)
    model.save(nodes)
    scene(numbered('(prefab: "model.gltf", components: [Animator(clip: "Slide", time: 0.@)])', count))
    return [BUILD]


def animators_in_one_model(count: int) -> list[list[str]]:
    # Like a level with many doors: Blender exports a clip for each.
    model = Model()
    nodes = []
    for number in range(count):
        node = model.add("nodes", {"name": f"Door{number}", "extras": {"Animator": {"clip": f"Open{number}"}}})
        model.clip(f"Open{number}", [node])
        nodes.append(node)
    return place(model, nodes)


def clips(count: int) -> list[list[str]]:
    model = Model()
    node = model.add("nodes", {"name": "Door"})
    for number in range(count):
        model.clip(f"Clip{number}", [node])
    model.save([node])
    scene('(prefab: "model.gltf", components: [Animator])')
    return [BUILD]


def frames(count: int) -> list[list[str]]:
    model = Model()
    nodes = [model.add("nodes", {"name": f"N{number}"}) for number in range(20)]
    model.clip("Slide", nodes, count)
    model.save(nodes)
    scene('(prefab: "model.gltf", components: [Animator])')
    return [BUILD]


JOBS = [
    Job(nodes_with_extras, 4000),
    Job(references_in_extras, 4000),
    Job(unknown_extras, 6000),
    Job(parts_of_a_kit, 500),
    Job(animators, 6000),
    Job(animators_in_one_model, 400, is_quadratic=True),
    Job(clips, 1500),
    Job(frames, 800),
]
