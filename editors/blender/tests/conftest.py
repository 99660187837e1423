"""The real Blender, with the add-on installed from its zip, on a project of its own for each test."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

# Blender reads this as it starts, and would otherwise use the user's own preferences.
HOME = tempfile.TemporaryDirectory()
os.environ["BLENDER_USER_RESOURCES"] = HOME.name

import bpy

PACKAGE = "bl_ext.user_default.subscene"
DECLARATIONS = """Components({
    "Health": (doc: "How much it can take.", fields: { "current": F32, "max": F32 }, defaults: (current: 100, max: 100)),
    "Enemy": (),
    "Opens": (fields: { "door": Entity }),
    "Order": (variants: { "Idle": (), "Walk": [Vec3], "Attack": { "target": Entity, "rage": U8 } }),
    "Waypoint": (kind: Buffer, fields: { "point": Vec3, "wait": F32 }),
    "Sign": (fields: {
        "text": ShortString(40), "lit": Bool, "ink_color": Vec4, "turn": Quat, "cell": IVec2, "key": U64,
        "size": Option(F32), "item": Asset(Struct({ "weight": F32 })), "pair": Array(U8, 2),
    }),
})"""


@pytest.fixture(scope="session", autouse=True)
def installed():
    archive = shutil.make_archive(f"{HOME.name}/subscene", "zip", Path(__file__).parent.parent / "subscene")
    bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)
    assert PACKAGE in bpy.context.preferences.addons


def pytest_sessionfinish(session, exitstatus):
    session.config.status = int(exitstatus)


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    """As a Python module, Blender 4.2 crashes while it shuts down, with or without the add-on."""
    HOME.cleanup()
    sys.stdout.flush()
    os._exit(getattr(config, "status", 1))


def module(name):
    return sys.modules[f"{PACKAGE}.{name}"]


class Studio:
    """A project, with `art/keep.blend` open."""

    def __init__(self, root):
        self.root = root
        self.scenes = root / "scenes"
        self.processes = []
        (root / ".git").mkdir(parents=True)
        (root / "art").mkdir()
        self.write("game.components.ron", DECLARATIONS)
        self.write("orc.prefab.ron", "Prefab(scale: 2, components: [Enemy, Health(max: 30), MeshRenderer])")
        self.start_file("keep.blend")

    def start_file(self, name):
        bpy.ops.wm.read_homefile(use_empty=True)
        bpy.ops.wm.save_as_mainfile(filepath=str(self.root / "art" / name))
        bpy.ops.subscene.refresh()

    def write(self, name, text):
        (self.scenes / name).parent.mkdir(parents=True, exist_ok=True)
        (self.scenes / name).write_text(text, "utf-8")

    def bake(self, *arguments, status=0):
        done = subprocess.run(["bake", *arguments], cwd=self.root, check=False, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def start(self, *command):
        pipe = subprocess.PIPE
        self.processes.append(subprocess.Popen(command, cwd=self.root, stdin=pipe, stdout=pipe, encoding="utf-8"))
        return self.processes[-1]

    def save(self):
        """Returns the problems that Blender then lists, each with its object."""
        if bpy.context.scene.subscene_level.is_level:
            bpy.ops.wm.save_mainfile()
        else:
            bpy.ops.subscene.set_up()
            bpy.ops.wm.save_mainfile()
        return problems()

    def world(self):
        """After a save with no problem, what a game loads."""
        assert self.save() == []
        self.bake("scenes")
        return look(self.start("blender-game", "baked", "keep"))

    def play(self):
        """A game that follows `bake watch`."""
        assert "finished" in self.start("bake", "watch", "scenes", "--message-format=json").stdout.readline()
        return self.start("blender-game", "baked", "keep")


def problems():
    return [("/".join(json.loads(it.objects)), it.name) for it in bpy.context.window_manager.subscene.problems]


def look(game, until=lambda world: True):
    """The limit is only there so that a fault cannot hang a test."""
    deadline = time.monotonic() + 60
    while True:
        print(file=game.stdin, flush=True)
        world = {path.removeprefix("Level/"): it for path, it in json.loads(game.stdout.readline()).items()}
        if until(world):
            return world
        assert time.monotonic() < deadline, world
        time.sleep(0.02)


@pytest.fixture
def studio(tmp_path):
    studio = Studio(tmp_path / "Spiel für $(zwei)")
    yield studio
    for process in studio.processes:
        process.kill()
        process.communicate()


def select(item):
    bpy.context.view_layer.update()
    bpy.ops.object.select_all(action="DESELECT")
    item.select_set(True)
    bpy.context.view_layer.objects.active = item
    return item


def cube(name, location=(0, 0, 0), parent=None):
    bpy.ops.mesh.primitive_cube_add(location=location)
    bpy.context.object.name = name
    bpy.context.object.parent = parent
    return bpy.context.object


def empty(name, location=(0, 0, 0)):
    bpy.ops.object.empty_add(location=location)
    bpy.context.object.name = name
    return bpy.context.object


def enter(name):
    """Makes a collection in the scene, which new objects then go into. With `None`, they go into the scene itself again."""
    top = bpy.context.view_layer.layer_collection
    if name:
        bpy.context.scene.collection.children.link(bpy.data.collections.new(name))
    bpy.context.view_layer.active_layer_collection = top.children[name] if name else top
    return bpy.context.collection


def exclude(name):
    enter(None)
    bpy.context.view_layer.layer_collection.children[name].exclude = True


def instance(collection, name, location):
    bpy.ops.object.collection_instance_add(collection=collection, location=location)
    bpy.context.object.name = name
    return bpy.context.object


def add(component, holder="OBJECT"):
    bpy.ops.subscene.add_component(holder=holder, component=component)


def row(holder, *key):
    """What the panel's widgets for a field edit."""
    return holder.subscene.rows[json.dumps(key)]


def press(button, *key):
    getattr(bpy.ops.subscene, button)(holder="OBJECT", key=json.dumps(key))
