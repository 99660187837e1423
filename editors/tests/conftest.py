"""A project for real editors to work on. Its folder's name and its text are not ASCII, and its lines end with CRLF."""

import shutil
import time
from pathlib import Path

import pytest

EDITORS = Path(__file__).parent.parent

FILES = {
    "game.components.ron": """Components({
    "Health": (doc: "How much it can take.", fields: { "current": F32, "max": F32 }, defaults: (max: 100)),
    "Follow": (fields: { "target": Entity }),
    "Door": (fields: { "state": Enum(["Open", "Shut"]) }),
})
""",
    "props/mühle.prefab.ron": """Prefab(components: [Health(current: 5)], children: [
    (name: "Dach", children: [(name: "Flügel", components: [Health])]),
])
""",
    "town.subscene.ron": """Subscene(objects: [
    (name: "🏰 Mill", prefab: "props/mühle.prefab.ron", components: [Health(max: 7)]),
    (name: "🛡🛡", components: [Follow(target: Object("🏰 Mill/Dach/Flügel")), Light(color: "#ff8000")]),
    (name: "Zoë", prefab: "villager.glb", components: [Animator(clip: "Walk")]),
])
""",
}


class Project:
    def __init__(self, root):
        self.root = root
        self.scenes = root / "levels"

    def write(self, name, text):
        (self.scenes / name).parent.mkdir(parents=True, exist_ok=True)
        (self.scenes / name).write_bytes(text.replace("\n", "\r\n").encode())

    def read(self, name):
        """With `\\n`, once it is known that every line ends with CRLF."""
        text = (self.scenes / name).read_bytes().decode()
        assert text.count("\n") == text.count("\r\n") == text.count("\r")
        return text.replace("\r\n", "\n")


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "Spiel für #1")
    (project.root / ".git").mkdir(parents=True)
    for name, text in FILES.items():
        project.write(name, text)
    shutil.copy(EDITORS.parent / "scenes/town/villager.glb", project.scenes)
    return project


def eventually(probe):
    """The first true result. The limit is only there so that a fault cannot hang a test."""
    deadline = time.monotonic() + 60
    while not (result := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result
