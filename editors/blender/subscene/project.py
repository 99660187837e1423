"""Finding the scenes folder, and running `bake` on it.

Which program runs is kept in Blender's preferences, and never in a .blend, so that opening a stranger's file runs nothing of theirs.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

import bpy

from .schema import Schema

PACKAGE = __package__ or ""
SECONDS_FOR_SCHEMA = 60


class Failure(Exception):
    """Its text is for the artist."""


class Preferences(bpy.types.AddonPreferences):
    bl_idname = PACKAGE

    program: bpy.props.StringProperty(
        name="Bake Program",
        description="The `bake` to run, unless a project names its own in the Subscene tab",
        subtype="FILE_PATH",
        default="bake",
    )
    # As JSON, by scenes folder: that project's `program` and `assets`.
    projects: bpy.props.StringProperty(default="{}", options={"HIDDEN"})

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.prop(self, "program")


def _preferences() -> Preferences:
    preferences = bpy.context.preferences.addons[PACKAGE].preferences
    assert isinstance(preferences, Preferences)
    return preferences


def _is_scenes_folder(folder: Path) -> bool:
    return (folder / "project.settings.ron").is_file() or any(folder.glob("*.components.ron"))


def scenes_folder(scene: Any) -> Path:
    """The one that the level names; or else the nearest that holds the .blend, or lies beside a folder that does."""
    chosen = scene.subscene_level.folder
    if chosen:
        return Path(os.path.abspath(bpy.path.abspath(chosen)))
    if not bpy.data.filepath:
        raise Failure("Save this file in your project first")
    for above in Path(bpy.data.filepath).parents:
        if _is_scenes_folder(above):
            return above
        for beside in [above / "scenes", above / "assets" / "scenes"]:
            if beside.is_dir():
                return beside
        if (above / ".git").exists():
            break
    raise Failure("No scenes folder is near this file; choose one")


def option(folder: Path, name: str) -> str:
    return str(json.loads(_preferences().projects).get(str(folder), {}).get(name, ""))


def set_option(folder: Path, name: str, path: str) -> None:
    projects = json.loads(_preferences().projects)
    projects.setdefault(str(folder), {})[name] = bpy.path.abspath(path)
    _preferences().projects = json.dumps(projects)
    bpy.context.preferences.is_dirty = True


def command(folder: Path, verb: str) -> list[str]:
    wanted = option(folder, "program") or _preferences().program
    program = shutil.which(wanted)
    if program is None:
        raise Failure(f"There is no program `{wanted}`; choose your game's `bake` in the Subscene tab")
    assets = option(folder, "assets")
    return [program, verb, str(folder), *([f"--assets={assets}"] if assets else [])]


def run(arguments: list[str], seconds: float | None = None) -> subprocess.CompletedProcess[str]:
    """It touches nothing of Blender's, so any thread may call it."""
    try:
        return subprocess.run(
            arguments,
            check=False,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=seconds,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure(f"Cannot run `{arguments[0]}`: {error}") from error


class Current:
    """The open file's project, as it last answered."""

    folder: Path | None = None
    schema: Schema | None = None


def refresh(scene: bpy.types.Scene) -> Schema:
    folder = scenes_folder(scene)
    if folder != Current.folder:
        Current.folder = folder
        Current.schema = None
    answer = run([*command(folder, "components"), "--json"], SECONDS_FOR_SCHEMA)
    if answer.returncode != 0:
        cause = " ".join(line.strip() for line in answer.stderr.splitlines()[:2])
        raise Failure(f"`bake` cannot list the components: {cause}")
    try:
        Current.schema = Schema(answer.stdout)
    except (ValueError, LookupError, TypeError) as error:
        raise Failure(f"`{answer.args[0]}` does not answer as Subscene's `bake` does") from error
    return Current.schema
