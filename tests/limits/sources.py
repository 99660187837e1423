"""Writes a scenes folder, `scenes`, in the current folder."""

import os
from pathlib import Path

# Each thread's stack counts against the cap on memory, so their number must not depend on the machine.
THREADS = ["--jobs", "2"]
CHECK = ["check", "scenes", *THREADS]
BUILD = ["build", "scenes", *THREADS]


def write(name: str, contents: str | bytes) -> None:
    path = Path("scenes", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)


def write_sparse(name: str, size: int, start: bytes = b"") -> None:
    """The zeroes after `start` take no room on the disk."""
    write(name, start)
    os.truncate(Path("scenes", name), size)


def declare(components: str) -> None:
    write("game.components.ron", "Components({" + components + "})")


def scene(objects: str, name: str = "main") -> None:
    write(f"{name}.subscene.ron", f"Subscene(objects: [{objects}])")


def scene_with(components: str) -> None:
    """A scene of one object."""
    scene(f"(components: [{components}])")


def nest(opening: str, inner: str, closing: str, times: int) -> str:
    return opening * times + inner + closing * times


def numbered(text: str, count: int) -> str:
    """A list's items, one a line, with each `@` replaced by the item's number."""
    return ",\n".join(text.replace("@", str(number)) for number in range(count))
