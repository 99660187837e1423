"""Helix in a terminal, with the set-up that the manual gives."""

import shutil

import pexpect
from conftest import EDITORS, FILES, eventually


def test_a_slip_is_shown_and_a_rename_reaches_every_file(project, tmp_path, monkeypatch):
    for name in ["CONFIG", "CACHE"]:
        monkeypatch.setenv(f"XDG_{name}_HOME", str(tmp_path / name))
    monkeypatch.setenv("TERM", "xterm-256color")
    shutil.copytree(EDITORS / "helix", tmp_path / "CONFIG/helix")
    project.write("town.subscene.ron", FILES["town.subscene.ron"].replace("max", "mxa"))
    helix = pexpect.spawn("hx", ["levels/town.subscene.ron"], cwd=project.root, encoding="utf-8", dimensions=(30, 160))
    helix.expect("●", timeout=60)

    def save_until(name, text):
        def is_saved():
            helix.send(":wa\r")
            helix.expect([pexpect.TIMEOUT, pexpect.EOF], timeout=0.3)
            return text in project.read(name)

        eventually(is_saved)

    helix.send("]d a")
    helix.expect("`max`", timeout=60)
    helix.send("\r")
    save_until("town.subscene.ron", "Health(max: 7)")
    helix.send("/Flügel\r; r")
    helix.expect("rename-to", timeout=60)
    helix.send("\x15Rad\r")
    save_until("props/mühle.prefab.ron", '"Rad", was: "Dach/Flügel"')
    assert project.read("town.subscene.ron") == FILES["town.subscene.ron"].replace("Flügel", "Rad")
    helix.close()
