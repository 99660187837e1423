"""From the add-on's properties to the extras of a glTF file's nodes, through the hooks of Blender's own exporter."""

import contextlib
import traceback
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import bpy

from . import corrections, history, project
from .corrections import Exported
from .schema import Json, Schema
from .storage import level_of, settings_of
from .values import Field, Sheet, label_of, parse

# Other add-ons keep their settings as properties too. These hold components, which the importer reads.
FOREIGN_COMPONENTS = ["skein", "bevy_components"]


@dataclass(frozen=True)
class Finding:
    message: str
    # Names, from the object in the scene to the one within its instances.
    objects: tuple[str, ...] = ()
    is_error: bool = False


@dataclass
class Job:
    """One export that the add-on has started, and what its hooks have found."""

    schema: Schema
    # The .blend's path from the exported file.
    source: str = ""
    findings: list[Finding] = field(default_factory=list)
    objects_by_path: dict[str, tuple[str, ...]] = field(default_factory=dict)
    is_done: bool = False
    fault: str = ""


@dataclass(eq=False)
class Scope:
    """The scene, or one instance of a collection."""

    collection: bpy.types.Collection
    instance: "Node | None"
    nodes: dict[bpy.types.Object, "Node"] = field(default_factory=dict)


@dataclass(eq=False)
class Node:
    gltf: Exported
    # `None` for a bone.
    item: bpy.types.Object | None
    scope: Scope
    path: tuple[str, ...]
    # The copy of a collection that it is an instance of.
    inner: Scope | None = None

    def scopes(self) -> Iterator[Scope]:
        """Its own, and then those around that."""
        scope: Scope | None = self.scope
        while scope is not None:
            yield scope
            scope = scope.instance.scope if scope.instance else None

    def objects(self) -> tuple[str, ...]:
        nodes = [self, *(scope.instance for scope in self.scopes())]
        return tuple(node.item.name for node in reversed(nodes) if node and node.item)


def _merged(under: Json, over: Json, is_struct: bool) -> Json:
    return {**under, **over} if is_struct and isinstance(under, dict) else over


def _is_set(values: Json, dotted_path: str) -> bool:
    for name in dotted_path.split("."):
        if not isinstance(values, dict):
            return True
        if name not in values:
            return False
        values = values[name]
    return True


def _override_of(target: Any, node: Node) -> Any:
    """In a library override, Blender leaves a pointer at the library's object. This is its counterpart beside the node."""
    item: Any = node.item
    if item.override_library is None:
        return None
    for other in node.scope.nodes:
        override = other.override_library
        if (
            override
            and override.reference == target
            and override.hierarchy_root == item.override_library.hierarchy_root
        ):
            return other
    return None


def _without_add_ons(extras: dict[str, Json] | None, owner: Any) -> dict[str, Json]:
    registered = owner.bl_rna.properties
    return {key: value for key, value in (extras or {}).items() if key not in registered or key in FOREIGN_COMPONENTS}


class Level:
    """One exported scene."""

    def __init__(self, job: Job, scene: bpy.types.Scene, objects: dict[int, bpy.types.Object]) -> None:
        self.job = job
        self.objects = objects
        self.top = Scope(scene.collection, None)
        self.nodes: list[Node] = []
        self.copies: dict[bpy.types.Object, list[Node]] = {}
        self.sheets: dict[bpy.types.ID, Sheet] = {}
        self.groups: dict[bpy.types.Collection, dict[bpy.types.Object, list[bpy.types.Collection]]] = {}

    def add(self, roots: list[Exported]) -> None:
        pending: list[tuple[list[Exported], Node | None]] = [(roots, None)]
        while pending:
            siblings, parent = pending.pop()
            taken: Counter[str] = Counter()
            for gltf in siblings:
                node = self._node(gltf, parent, taken)
                pending.append((gltf.children or [], node))

    def _node(self, gltf: Exported, parent: Node | None, taken: Counter[str]) -> Node:
        item = self.objects.get(id(gltf))
        # Objects from two files may have one name, and so do particles.
        name = history.legal_name(gltf.name or "Node")
        if name in taken and item and item.library:
            name += f" [{item.library.name}]"
        while name in taken:
            taken[name] += 1
            name = f"{name} ({taken[name]})"
        taken[name] = 1
        gltf.name = name

        scope = parent.scope if parent else self.top
        # Below an instance are its collection's objects, and its own children.
        if parent and parent.inner and item and item.parent != parent.item:
            scope = parent.inner
        node = Node(gltf, item, scope, (*(parent.path if parent else ()), name))
        if item is not None:
            if collection := corrections.instanced_by(item):
                node.inner = Scope(collection, node)
            scope.nodes[item] = node
            self.copies.setdefault(item, []).append(node)
        self.nodes.append(node)
        self.job.objects_by_path["/".join(node.path)] = node.objects()
        return node

    def report(self, node: Node, message: str, is_error: bool = False) -> None:
        self.job.findings.append(Finding(message, node.objects(), is_error))

    def collections_of(self, node: Node) -> list[bpy.types.Collection]:
        """Those within its scope that hold it, the outermost first."""
        top = node.scope.collection
        if top not in self.groups:
            self.groups[top] = {}
            pending = [[child] for child in top.children]
            for lineage in pending:
                pending.extend([*lineage, child] for child in lineage[-1].children)
                for item in lineage[-1].objects:
                    self.groups[top].setdefault(item, []).extend(lineage)
        return self.groups[top].get(node.item, []) if node.item else []

    def path_to(self, pointer: Field, node: Node, starts_inside: bool) -> str:
        """From a node to the copy of an object that is nearest: in its own instance of a collection, if there is one."""
        target = _override_of(pointer.row.target, node) or pointer.row.target
        scopes = [*([node.inner] if node.inner and starts_inside else []), *node.scopes()]
        copies = self.copies.get(target, [])
        found = next((scope.nodes[target] for scope in scopes if target in scope.nodes), None)
        found = found or (node.inner and node.inner.nodes.get(target)) or (copies[0] if len(copies) == 1 else None)
        if found is None:
            name = target.name if target else str(pointer.value["object"])
            cause = (
                f"is in {len(copies)} instances, so it is not known which"
                if copies
                else "is not in the level; pick it again"
            )
            self.report(node, f"{label_of(pointer.slot.key)}: `{name}` {cause}", is_error=True)
            # The bake must fail too, so that the game keeps the last level that worked.
            return f"{history.legal_name(name)} (missing)"
        shared = 0
        while shared < len(node.path) - 1 and node.path[: shared + 1] == found.path[: shared + 1]:
            shared += 1
        return "/".join([".."] * (len(node.path) - shared) + list(found.path[shared:]))

    def components_of(self, holder: Any, node: Node) -> Iterator[tuple[Field, Json]]:
        if not settings_of(holder).rows:
            return
        if holder not in self.sheets:
            self.sheets[holder] = Sheet(self.job.schema, settings_of(holder).rows)
            for row in self.sheets[holder].misfits:
                where = "" if holder == node.item else f" of `{holder.name}`"
                value = f" is {row.stored}, which" if row.stored else ""
                self.report(node, f"{label_of(parse(row.name))}{where}{value} no longer fits, and is left out")
        starts_inside = node.inner is not None and holder == node.inner.collection
        for component in self.sheets[holder].components:
            yield component, component.to_json(lambda pointer: self.path_to(pointer, node, starts_inside))

    def describe(self, node: Node, item: bpy.types.Object) -> None:
        own = settings_of(item)
        groups = [*self.collections_of(node), *([node.inner.collection] if node.inner else [])]
        # The mesh of what stands for a prefab is only there to be looked at.
        has_mesh = node.gltf.mesh is not None and not own.prefab
        materials = [slot.material for slot in item.material_slots if slot.material] if has_mesh else []
        mesh = [item.data] if has_mesh and isinstance(item.data, bpy.types.Mesh) else []

        added: dict[str, Json] = {}
        givers: dict[str, Any] = {}
        for holder in [*groups, *materials, *mesh, item]:
            for component, value in self.components_of(holder, node):
                name = component.slot.member.name
                if holder in materials and givers.get(name) in materials and added[name] != value:
                    self.report(node, f"Its materials `{givers[name].name}` and `{holder.name}` differ in {name}")
                added[name] = _merged(added.get(name), value, component.slot.kind == "struct")
                givers[name] = holder
        for name, fields in self.shortcuts(node, item, has_mesh).items():
            added[name] = {**fields, **added.get(name, {})}
        added.update(self.settings(node, item, [*groups, item]))

        extras = _without_add_ons(node.gltf.extras, bpy.types.Object)
        for name in [name for name in extras if _is_set(added, name)]:
            self.report(node, f"Its custom property `{name}` is left out, as the Subscene panel sets that too")
            del extras[name]
        for message in corrections.losses(item, node.gltf.mesh is not None):
            self.report(node, message)
        node.gltf.extras = {**extras, **added} or None

    def shortcuts(self, node: Node, item: bpy.types.Object, has_mesh: bool) -> dict[str, dict[str, Json]]:
        """The components that the panel's own switches stand for."""
        own = settings_of(item)
        components: dict[str, dict[str, Json]] = {}
        if has_mesh and not (own.casts_shadows and own.receives_shadows):
            components["MeshRenderer"] = {"casts_shadows": own.casts_shadows, "receives_shadows": own.receives_shadows}
        if item.type == "LIGHT" and own.light_casts_shadows:
            components["Light"] = {"casts_shadows": True}
        if own.collider != "NONE":
            components["Collider"] = {"shape": {own.collider: {}}}
        holders: list[Any] = [item, *self.collections_of(node)]
        for scope in node.scopes():
            holders += [scope.instance.item, *self.collections_of(scope.instance)] if scope.instance else []
        is_hidden = any(holder.hide_render for holder in holders)
        if is_hidden and (has_mesh or item.type == "LIGHT"):
            components["DisableRendering"] = {}
        return components

    def settings(self, node: Node, item: bpy.types.Object, holders: list[Any]) -> dict[str, Json]:
        settings: dict[str, Json] = {}
        for layer in map(settings_of, holders):
            if layer.is_static:
                settings["static"] = True
            if not layer.is_active:
                settings["active"] = False
            if layer.is_linked:
                settings["linked"] = True
            if layer.section != "PARENT":
                settings["section"] = "Grid" if layer.section == "GRID" else layer.section_number
        if settings_of(item).prefab:
            settings["prefab"] = self.job.schema.present_path("/" + settings_of(item).prefab.lstrip("/"))
        to_top = "../" * (len(node.path) - len(node.scope.instance.path if node.scope.instance else ()))
        if formers := history.former_paths(item):
            settings["was"] = [path if path.startswith("../") else to_top + path for path in formers]
        return settings


def _tidy_mesh(mesh: Any) -> None:
    mesh.extras = _without_add_ons(mesh.extras, bpy.types.Mesh) or None
    for material in (primitive.material for primitive in mesh.primitives if primitive.material):
        material.extras = _without_add_ons(material.extras, bpy.types.Material) or None


class ExportHooks:
    """The exporter makes one for each export, be it the add-on's or one from the File menu."""

    started: Job | None = None

    def __init__(self) -> None:
        self.job = ExportHooks.started
        self.objects: dict[int, bpy.types.Object] = {}
        # So that no other node gets the id of one in `objects`.
        self.alive: list[Exported] = []

    def gather_tree_filter_tag_hook(self, tree: Any, *_: Any) -> None:
        if self.job is not None:
            with self.faults_reported():
                corrections.leave_out_unticked(tree, bpy.context.view_layer)
                corrections.place_children_of_instances(tree)

    def gather_node_hook(self, gltf: Exported, item: bpy.types.Object | None, *_: Any) -> None:
        if isinstance(item, bpy.types.Object):
            self.objects[id(gltf)] = item.original or item
            self.alive.append(gltf)
            if self.job is not None:
                with self.faults_reported():
                    corrections.take_back_offset(gltf, item)

    def gather_gltf_hook(self, active_scene: int, scenes: list[Any], animations: list[Any], *_: Any) -> None:
        if self.job is not None:
            with self.faults_reported():
                corrections.join_namesakes(animations)

    def gather_scene_hook(self, gltf_scene: Any, scene: bpy.types.Scene, *_: Any) -> None:
        if self.job is None and not level_of(scene).is_level:
            return
        with self.faults_reported():
            self.describe(self.job or Job(project.refresh(scene)), gltf_scene, scene)

    @contextlib.contextmanager
    def faults_reported(self) -> Iterator[None]:
        """The exporter would only log an error, and write the file without its components."""
        try:
            yield
        except Exception as error:
            if self.job is None:
                raise
            traceback.print_exc()
            self.job.fault = f"The add-on has a fault: {error!r}"

    def describe(self, job: Job, gltf_scene: Any, scene: bpy.types.Scene) -> None:
        level = Level(job, scene, self.objects)
        level.add(gltf_scene.nodes)
        for node in level.nodes:
            if node.item is not None:
                level.describe(node, node.item)
            if node.gltf.mesh is not None:
                _tidy_mesh(node.gltf.mesh)
        gltf_scene.extras = _without_add_ons(gltf_scene.extras, bpy.types.Scene) or None
        for item in corrections.with_unrealized_instances(list(level.copies), scene):
            message = "What it instances is not exported; end its Geometry Nodes with Realize Instances"
            level.report(level.copies[item][0], message)
        job.is_done = True

    def gather_gltf_extensions_hook(self, gltf: Any, *_: Any) -> None:
        if self.job is not None:
            gltf.asset.extras = {"subscene_source": self.job.source}
