"""Where Blender's glTF exporter would give something other than what the artist sees."""

import contextlib
from collections.abc import Iterator
from typing import Any

import bpy
from mathutils import Matrix, Quaternion, Vector

# The exporter's own classes, which have no published types.
Exported = Any
NOT_EXPORTED = {"META": "A metaball", "VOLUME": "A volume", "GPENCIL": "A drawing", "GREASEPENCIL": "A drawing"}


def instanced_by(item: Any) -> Any:
    return item.instance_collection if item is not None and item.instance_type == "COLLECTION" else None


@contextlib.contextmanager
def all_enabled() -> Iterator[None]:
    """Blender computes no transform and no modifier for what is disabled in viewports."""
    everything: list[Any] = [*bpy.data.objects, *bpy.data.collections]
    disabled = [each for each in everything if each.hide_viewport]
    try:
        for each in disabled:
            each.hide_viewport = False
        yield
    finally:
        for each in disabled:
            each.hide_viewport = True


def leave_out_unticked(tree: Exported, view_layer: Any) -> None:
    """Collections that are unticked are where the originals of instances are kept."""
    included = set(view_layer.objects)
    # Each with the nearest object above it, whether that is within an instance, and whether that is kept.
    pending = [(root, None, False, True) for root in tree.roots]
    while pending:
        uuid, above, is_in_instance, is_kept = pending.pop()
        node = tree.nodes[uuid]
        item = node.blender_object
        is_bone = item is None or item == above
        if not is_bone:
            is_in_instance = is_in_instance or (above is not None and item.parent != above)
            above = item
            if not is_in_instance:
                is_kept = item in included
        node.keep_tag = node.keep_tag and is_kept
        pending.extend((child, above, is_in_instance, is_kept) for child in node.children)


def _members_take_offset(collection: Any) -> bool:
    """The exporter moves an instance by its collection's offset. We move the members instead, unless a clip would undo that."""
    return not any(item.parent is None and item.animation_data for item in collection.all_objects)


def place_children_of_instances(tree: Exported) -> None:
    """The exporter takes an instance's own children for members of its collection, and so transforms them twice."""
    pending: list[tuple[str, Any]] = [(root, Matrix.Identity(4)) for root in tree.roots]
    while pending:
        uuid, correction = pending.pop()
        node = tree.nodes[uuid]
        item = node.blender_object
        exported = node.matrix_world
        node.matrix_world = correction @ exported
        collection = instanced_by(item)
        if collection is None:
            pending.extend((child, correction) for child in node.children)
            continue
        for_members: Any = Matrix.Identity(4)
        for_children = item.matrix_world.inverted_safe()
        if _members_take_offset(collection):
            for_members = Matrix.Translation(-collection.instance_offset)
        else:
            for_children = Matrix.Translation(collection.instance_offset) @ for_children
        for child in node.children:
            local = for_children if tree.nodes[child].blender_object.parent == item else for_members
            pending.append((child, node.matrix_world @ local @ exported.inverted_safe()))


def take_back_offset(gltf: Exported, item: Any) -> None:
    """So that an instance's entity is where its object is."""
    collection = instanced_by(item)
    if collection is None or not any(collection.instance_offset) or not _members_take_offset(collection):
        return
    x, y, z, w = gltf.rotation or (0, 0, 0, 1)
    matrix: Any = Matrix.LocRotScale(gltf.translation, Quaternion((w, x, y, z)), gltf.scale)
    offset = collection.instance_offset
    gltf.translation = list(matrix @ Vector((offset.x, offset.z, -offset.y)))


def join_namesakes(animations: list[Exported]) -> None:
    """Blender 4.2 exports an action that several objects use once for each, and a name finds only the first."""
    by_name: dict[str, Exported] = {}
    for animation in animations:
        first: Exported = by_name.setdefault(animation.name, animation)
        if first is not animation:
            for channel in animation.channels:
                channel.sampler += len(first.samplers)
            first.channels += animation.channels
            first.samplers += animation.samplers
    animations[:] = by_name.values()


def _is_sheared(item: Any) -> bool:
    if item.parent is None or item.parent_type != "OBJECT":
        return False
    local = (item.parent.matrix_world.inverted_safe() @ item.matrix_world).to_3x3()
    x, y, z = (axis.normalized() for axis in local.col)
    return bool(max(abs(x.dot(y)), abs(y.dot(z)), abs(z.dot(x))) > 1e-3)


def with_unrealized_instances(objects: list[Any], scene: Any) -> list[Any]:
    """Those of them whose Geometry Nodes give instances, which the exporter drops."""
    candidates = [item for item in objects if any(modifier.type == "NODES" for modifier in item.modifiers)]
    if not candidates:
        return []
    # Within an instance of a collection, Blender does not say whose they are.
    guests = [item for item in candidates if item.name not in scene.collection.objects]
    try:
        for item in guests:
            scene.collection.objects.link(item)
        instances: Any = bpy.context.evaluated_depsgraph_get().object_instances
        owners = {each.parent.original for each in instances if each.is_instance}
    finally:
        for item in guests:
            scene.collection.objects.unlink(item)
    return [item for item in candidates if item in owners and not item.is_instancer]


def losses(item: Any, has_mesh: bool) -> Iterator[str]:
    """What cannot be corrected, as messages."""
    if item.type in NOT_EXPORTED and not has_mesh:
        yield f"{NOT_EXPORTED[item.type]} is not exported; convert it to a mesh"
    if item.type == "LIGHT" and item.data.type == "AREA":
        yield "An area light is not exported; use a point, spot or sun light"
    if _is_sheared(item):
        yield "It is distorted in the game, as its parent is scaled unevenly; apply the parent's scale"
    if collection := instanced_by(item):
        members = set(collection.all_objects)
        for member in members:
            if member.parent is not None and member.parent not in members:
                yield f"`{member.name}` is left out, as its parent is not in the collection `{collection.name}`"
