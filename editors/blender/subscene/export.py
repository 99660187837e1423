"""Exporting a level when its file is saved, and listing what the bake then says of it."""

import contextlib
import json
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy

from . import corrections, history, project
from .nodes import ExportHooks, Finding, Job
from .project import Current, Failure
from .storage import level_of, session

# By default the exporter leaves out properties, lights, cameras and modifiers. Every filter is named, as it remembers those
# of an export from the File menu.
EXPORT_SETTINGS: dict[str, Any] = {
    "export_format": "GLB",
    "export_extras": True,
    "export_lights": True,
    "export_cameras": True,
    "export_apply": True,
    "export_yup": True,
    "use_active_scene": True,
    "use_selection": False,
    "use_visible": False,
    "use_renderable": False,
    "use_active_collection": False,
    "export_gpu_instances": False,
    "export_hierarchy_flatten_objs": False,
    "export_hierarchy_full_collections": False,
    "will_save_settings": False,
}
MOST_PROBLEMS = 200


def output_of(scene: bpy.types.Scene) -> Path:
    """Beside the .blend if that is in the scenes folder. A file's own settings cannot lead anywhere else, or to another kind of file."""
    folder = project.scenes_folder(scene).resolve()
    blend = Path(bpy.data.filepath).resolve()
    if not bpy.data.filepath:
        raise Failure("Save this file in your project first")
    name: str = level_of(scene).output.lstrip("/")
    if name:
        output = (folder / (name if name.lower().endswith(".glb") else name + ".glb")).resolve()
    else:
        output = (blend.parent if blend.is_relative_to(folder) else folder) / f"{blend.stem}.glb"
    if not output.is_relative_to(folder) or output.suffix.lower() != ".glb":
        raise Failure(f"`{name}` is not in the scenes folder")
    return output


def _source_of(output: Path) -> Path | None:
    """The .blend that the add-on made a file from."""
    with output.open("rb") as file:
        length = int.from_bytes(file.read(20)[12:16], "little")
        try:
            return Path(output.parent, json.loads(file.read(length))["asset"]["extras"]["subscene_source"]).resolve()
        except (ValueError, LookupError, TypeError):
            return None


def _check_is_ours(output: Path) -> None:
    source = _source_of(output) if output.exists() else Path(bpy.data.filepath).resolve()
    if source is None:
        raise Failure(f"`{output.name}` was not exported by this add-on; delete it, or give the level another file")
    if source.exists() and source != Path(bpy.data.filepath).resolve():
        raise Failure(f"`{output.name}` is the export of `{source.name}`; give this level another file")


@contextlib.contextmanager
def _showing(scene: bpy.types.Scene) -> Iterator[None]:
    """The exporter takes the window's scene, and leaves it in Object Mode."""
    window = bpy.context.window or bpy.context.window_manager.windows[0]
    earlier = window.scene
    with bpy.context.temp_override(window=window):
        mode = bpy.context.object.mode if bpy.context.object else "OBJECT"
        if mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        window.scene = scene
        try:
            yield
        finally:
            window.scene = earlier
            if mode != "OBJECT":
                bpy.ops.object.mode_set(mode=mode)


def _check_libraries() -> None:
    """What a file lacks, Blender fills with empties."""
    linked: list[Any] = [*bpy.data.collections, *bpy.data.objects, *bpy.data.meshes, *bpy.data.materials]
    for each in linked:
        if each.is_missing and each.users > 0:
            raise Failure(
                f"`{each.name}` is missing from `{each.library.filepath}`; relocate that file, or delete what uses it"
            )


def _write(scene: bpy.types.Scene, output: Path) -> Job:
    job = Job(project.refresh(scene))
    _check_is_ours(output)
    _check_libraries()
    # On another drive, Windows has no relative path.
    job.source = bpy.data.filepath
    with contextlib.suppress(ValueError):
        job.source = Path(os.path.relpath(Path(bpy.data.filepath).resolve(), output.parent)).as_posix()
    output.parent.mkdir(parents=True, exist_ok=True)
    # A bake passes over a name that starts with a dot, so it never sees half a file.
    unfinished = output.with_name(f".{output.stem}.{os.getpid()}.glb")
    ExportHooks.started = job
    try:
        with _showing(scene), corrections.all_enabled():
            bpy.ops.export_scene.gltf(filepath=str(unfinished), **EXPORT_SETTINGS)
        if job.fault or not job.is_done:
            raise Failure(job.fault or "Blender's exporter has not called the add-on")
        unfinished.replace(output)
    finally:
        ExportHooks.started = None
        unfinished.unlink(missing_ok=True)
    return job


def export(scenes: list[bpy.types.Scene]) -> bool:
    """Returns whether every file was written. Either way, the list of problems is made afresh."""
    findings: list[Finding] = []
    jobs: dict[Path, Job] = {}
    for scene in scenes:
        try:
            output = output_of(scene)
            if output in jobs:
                raise Failure(f"Two scenes are exported to `{output.name}`; give `{scene.name}` another file")
            jobs[output] = _write(scene, output)
            findings += jobs[output].findings
        except (Failure, OSError, RuntimeError, AttributeError) as error:
            findings.append(Finding(f"Not exported: {error}", is_error=True))
    if jobs and Current.folder:
        Check(Current.folder, jobs, findings).start()
    else:
        Check.latest = None
        show(findings, "Not exported")
    return len(jobs) == len(scenes)


class Check:
    """One run of `bake check`, beside which the artist can work on."""

    latest: "Check | None" = None

    def __init__(self, folder: Path, jobs: dict[Path, Job], findings: list[Finding]) -> None:
        self.jobs = jobs
        self.findings = findings
        self.arguments = [*project.command(folder, "check"), "--message-format=json"]
        # Without a cache, each check would compress every texture again.
        if "SUBSCENE_ASSET_CACHE" not in os.environ:
            cache = bpy.utils.extension_path_user(project.PACKAGE, path="assets", create=True)
            self.arguments += [f"--asset-cache={cache}", "--asset-cache-size=2GiB"]
        self.thread = threading.Thread(target=self.run, daemon=True)

    def start(self) -> None:
        Check.latest = self
        show(self.findings, "Exported; checking", announces=False)
        self.thread.start()
        if bpy.app.background:
            self.thread.join()
            self.finish()
        else:
            bpy.app.timers.register(self.finish)

    def run(self) -> None:
        try:
            answer = project.run(self.arguments)
            # Only a line feed ends an event. A name may have other breaks.
            events = [json.loads(line) for line in answer.stdout.split("\n") if line]
            found = [self.finding(event) for event in events if event["event"] == "diagnostic"]
            if answer.returncode != 0 and not found:
                raise Failure(f"`bake check` has failed: {answer.stderr.strip()}")
        except (Failure, ValueError, LookupError) as error:
            found = [Finding(str(error), is_error=True)]
        # The add-on has said more clearly why an object is missing.
        self.findings = self.findings + [each for each in found if "(missing)`" not in each.message]

    def finding(self, event: dict[str, Any]) -> Finding:
        job = self.jobs.get(Path(event["file"]).resolve())
        message = " ".join(filter(None, [event["message"] + ".", event["help"]]))
        if job is None:
            message = f"{Path(event['file']).name}:{event['line']}: {message}"
        objects = job.objects_by_path.get(event.get("node", ""), ()) if job else ()
        return Finding(message, objects, event["level"] == "error")

    def finish(self) -> float | None:
        """As a timer, it returns when to look again."""
        if self.thread.is_alive():
            return 0.1
        if Check.latest is self:
            has_errors = any(finding.is_error for finding in self.findings)
            show(self.findings, "Exported, with errors" if has_errors else "Exported")
        return None


def show(findings: list[Finding], status: str, announces: bool = True) -> None:
    # Each instance of a collection has the same fault.
    distinct: dict[tuple[str, ...], Finding] = {}
    for finding in findings:
        distinct.setdefault((finding.message, *finding.objects[-1:]), finding)
    ordered = sorted(distinct.values(), key=lambda finding: not finding.is_error)
    unlisted = len(ordered) - MOST_PROBLEMS
    ordered[MOST_PROBLEMS:] = [Finding(f"And {unlisted} more")] if unlisted > 0 else []
    session().status = status
    session().problems.clear()
    for finding in ordered:
        problem = session().problems.add()
        problem.name = finding.message
        problem.is_error = finding.is_error
        problem.objects = json.dumps(finding.objects)
    if bpy.app.background:
        return
    windows = bpy.context.window_manager.windows
    for area in (area for window in windows for area in window.screen.areas):
        area.tag_redraw()
    if announces and ordered and ordered[0].is_error:
        with bpy.context.temp_override(window=windows[0]):
            bpy.ops.wm.call_panel(name="SUBSCENE_PT_problems")


def levels() -> list[bpy.types.Scene]:
    return [scene for scene in bpy.data.scenes if scene.library is None and level_of(scene).is_level]


def _before_save(*_: Any) -> None:
    # A file that is only a library has objects whose paths matter too.
    if levels() or Current.schema is not None:
        history.record()


def _after_save(path: str, *_: Any) -> None:
    # Save Copy writes to another path.
    if levels() and path == bpy.data.filepath:
        export(levels())
    elif Current.schema is None:
        # The file may have found its project by being saved, so the panels are to ask again.
        show([], "")


def _after_load(*_: Any) -> None:
    Current.folder = None
    Current.schema = None
    Check.latest = None
    history.note_residents()
    show([], "")


HANDLERS: list[tuple[Any, Any]] = [
    (bpy.app.handlers.save_pre, _before_save),
    (bpy.app.handlers.save_post, _after_save),
    (bpy.app.handlers.load_post, _after_load),
]
