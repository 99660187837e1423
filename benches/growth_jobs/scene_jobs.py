"""Jobs that bake RON alone."""

from job import Job
from projects import collected_items, declare_components, many_scenes, placed_prefab_files, prefab_files, siblings
from sources import BUILD, CHECK, numbered, scene, write


def renamed_target(count: int) -> list[list[str]]:
    siblings('(name: "Guard@", components: [Follow(target: Object("Top/Renamed"))])', count)
    return [CHECK]


def misspelt_paths(count: int) -> list[list[str]]:
    siblings('(name: "Guard@", components: [Follow(target: Object("Top/Gaurd@"))])', count)
    return [CHECK]


def explain_children(count: int) -> list[list[str]]:
    siblings("(usage: [])", count)
    return [["explain", "scenes", "main", "Top"]]


def chunk_values(count: int) -> list[list[str]]:
    siblings("(components: [Region(id: @)])", count)
    return [CHECK]


def file_in_prefab(count: int) -> list[list[str]]:
    # The file grows too, so hashing it for each instance would take a hundred times as long.
    write("data.bin", bytes(500 * count))
    write("data.prefab.ron", 'Prefab(components: [Data(bytes: File("data.bin"))])')
    siblings('(prefab: "data.prefab.ron")', count)
    return [CHECK]


def named_assets(count: int) -> list[list[str]]:
    for number in range(count):
        write(f"items/{number}.ron", f"(damage: {number})")
    siblings('(components: [Wields(item: Asset("items/@.ron"))])', count)
    return [BUILD]


def linked_assets(count: int) -> list[list[str]]:
    # Each object brings every item, through the others.
    collected_items(count)
    scene(numbered('(components: [Wields(item: Asset("items/@.ron"))])', count))
    return [BUILD]


def collected_assets(count: int) -> list[list[str]]:
    collected_items(count)
    return [BUILD]


def collected_prefabs(count: int) -> list[list[str]]:
    prefab_files(count)
    write("catalogue.collection.ron", 'Collection(prefabs: ["props/"])')
    return [BUILD]


def placed_prefabs(count: int) -> list[list[str]]:
    placed_prefab_files(count)
    return [BUILD]


def scenes(count: int) -> list[list[str]]:
    many_scenes(count)
    return [BUILD]


def fresh_scenes(count: int) -> list[list[str]]:
    many_scenes(count)
    return [BUILD, BUILD]


def sections(count: int) -> list[list[str]]:
    declare_components()
    scene(numbered("(section: @, components: [Health(current: @)])", count))
    return [BUILD]


def colliders(count: int) -> list[list[str]]:
    siblings("(position: (@, 0, 0), components: [Collider(shape: Sphere(radius: 1.@)), RigidBody])", count)
    return [BUILD]


def colliders_of_one_body(count: int) -> list[list[str]]:
    parts = numbered("(position: (@, 0, 0), components: [Collider])", count)
    scene(f"(components: [RigidBody], children: [{parts}])")
    return [BUILD]


def collider_of_meshes(count: int) -> list[list[str]]:
    parts = numbered("(position: (@, 0, 0), components: [MeshRenderer])", count)
    scene(f"(components: [Collider(shape: TriangleMesh())], children: [{parts}])")
    return [BUILD]


def chain_of_joints(count: int) -> list[list[str]]:
    links = ['(name: "Link0", components: [Collider, RigidBody])']
    for number in range(1, count):
        joint = f'HingeJoint(to: Object("Link{number - 1}"))'
        links.append(f'(name: "Link{number}", position: ({number}, 0, 0), components: [Collider, RigidBody, {joint}])')
    scene(",\n".join(links))
    return [BUILD]


def joints_to_one_body(count: int) -> list[list[str]]:
    spokes = numbered('(position: (@, 1, 0), components: [Collider, RigidBody, RopeJoint(to: Object("Hub"))])', count)
    scene(f'(name: "Hub", components: [Collider, RigidBody]), {spokes}')
    return [BUILD]


JOBS = [
    Job(renamed_target, 15000, status=1),
    Job(misspelt_paths, 15000, status=1),
    Job(explain_children, 40000),
    # Each value takes a chunk of 16 KiB, so memory runs out well before the time is a second.
    Job(chunk_values, 5000),
    Job(file_in_prefab, 15000),
    Job(named_assets, 1500),
    Job(linked_assets, 120, is_quadratic=True),
    Job(collected_assets, 1500),
    Job(collected_prefabs, 2000),
    Job(placed_prefabs, 2000),
    Job(scenes, 200),
    Job(fresh_scenes, 300),
    Job(sections, 150),
    Job(colliders, 6000),
    Job(colliders_of_one_body, 10000),
    Job(collider_of_meshes, 8000),
    Job(chain_of_joints, 4000),
    Job(joints_to_one_body, 4000),
]
