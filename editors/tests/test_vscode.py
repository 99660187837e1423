"""The packaged extension in VS Code, as code-server shows that to a browser on this machine."""

import json
import os
import re
import shutil
import subprocess
from urllib.parse import quote

from conftest import FILES, eventually
from playwright.sync_api import expect, sync_playwright

SETTINGS = {
    "subscene.command": [shutil.which("bake"), "lsp"],
    "editor.defaultColorDecorators": "never",
    "editor.wordBasedSuggestions": "off",
    "subscene.scenes": "levels",
    "files.autoSave": "afterDelay",
    "files.autoSaveDelay": 100,
    "workbench.startupEditor": "none",
    "extensions.autoCheckUpdates": False,
}


def edit(page, project):
    page.get_by_role("treeitem", name="levels").click()
    page.get_by_role("treeitem", name="town.subscene.ron").click()
    expect(page.locator(".colorpicker-color-decoration")).to_have_count(1)
    page.locator(".view-line").get_by_text("Health").dblclick()
    page.keyboard.insert_text("Helth")
    expect(page.locator(".squiggly-error")).to_have_count(1)
    page.keyboard.press("Control+Space")
    expect(page.locator(".suggest-widget .focused")).to_contain_text("Health")
    page.keyboard.press("Enter")
    expect(page.locator(".squiggly-error")).to_have_count(0)

    page.get_by_role("treeitem", name="villager.glb").focus()
    page.get_by_role("treeitem", name="props").click()
    page.keyboard.press("F2")
    page.locator(".explorer-item-edited input").fill("Dinge")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="OK").click()
    eventually(lambda: project.read("town.subscene.ron") == FILES["town.subscene.ron"].replace("props/", "Dinge/"))
    eventually(lambda: (project.scenes / "Dinge").exists() and "was: " in project.read("Dinge/mühle.prefab.ron"))


def test_diagnostics_completion_swatches_and_renaming_a_folder(project, tmp_path):
    (tmp_path / "User").mkdir()
    (tmp_path / "User/settings.json").write_text(json.dumps(SETTINGS))
    # code-server's own address cannot name a folder with a `#`.
    project.root = project.root.rename(tmp_path / "Spiel für zwei")
    project.scenes = project.root / "levels"
    command = ["code-server", "--user-data-dir", tmp_path, "--config", tmp_path / "config.yaml"]
    subprocess.run([*command, "--install-extension", os.environ["SUBSCENE_VSIX"]], check=True)
    command += ["--bind-addr", "127.0.0.1:0", "--auth", "none", "--disable-workspace-trust", "--disable-telemetry"]
    with subprocess.Popen([*command, "--disable-update-check"], stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(found[0] for line in server.stdout if (found := re.search(r"http://127\S+", line)))
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
                page.set_viewport_size({"width": 1920, "height": 720})
                page.route(lambda url: not url.startswith(address), lambda route: route.abort())
                expect.set_options(timeout=60_000)
                page.goto(f"{address}?folder={quote(str(project.root))}")
                try:
                    edit(page, project)
                finally:
                    page.screenshot(path=tmp_path / "last.png")
        finally:
            server.terminate()
