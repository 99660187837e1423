"""Jobs that pack, verify and compare baked output."""

import random
from pathlib import Path

from job import Job
from projects import collected_items, many_scenes, siblings
from sources import BUILD, THREADS, write

# At zstd's usual level, compression would take most of the time, and hide the growth of the rest.
QUICK_ZSTD = ["--compress", "zstd", "--level", "1"]
PACK = ["pack", "baked", "--out", "game.pack", *QUICK_ZSTD]
PATCH = ["pack", "patched", "--since", "game.pack", "--out", "patch.pack", *QUICK_ZSTD]
# It bakes the sources that `set_aside` has kept.
BUILD_PATCHED = ["build", "patched-scenes", "--out", "patched", *THREADS]
GUARD = '(name: "Guard@", position: (@, 0, 0), components: [Health(current: @)])'


def set_aside() -> None:
    """Keeps the scenes that have been written as the patched ones, so that the first edition can be written next."""
    Path("scenes").rename("patched-scenes")


def pack_objects(count: int) -> list[list[str]]:
    siblings(GUARD, count)
    return [BUILD, PACK]


def pack_scenes(count: int) -> list[list[str]]:
    many_scenes(count)
    return [BUILD, PACK]


def pack_assets(count: int) -> list[list[str]]:
    collected_items(count)
    return [BUILD, PACK]


def patch_objects(count: int) -> list[list[str]]:
    siblings(GUARD.replace("current: @", "current: @.5"), count + 1)
    set_aside()
    siblings(GUARD, count)
    return [BUILD, BUILD_PATCHED, PACK, PATCH]


def patch_scenes(count: int) -> list[list[str]]:
    many_scenes(count, guards=6)
    set_aside()
    many_scenes(count)
    return [BUILD, BUILD_PATCHED, PACK, PATCH]


def write_blobs(count: int, edition: str) -> None:
    # From 16 KiB, a blob has a file of its own, for which a patch must find the earlier one.
    for number in range(count):
        write(f"data/{number}.bin", random.Random(number).randbytes(16 << 10) + edition.encode())
    siblings('(name: "Crate@", components: [Data(bytes: File("data/@.bin"))])', count)


def patch_blobs(count: int) -> list[list[str]]:
    write_blobs(count, "second")
    set_aside()
    write_blobs(count, "first")
    return [BUILD, BUILD_PATCHED, PACK, PATCH]


def verify_folder(count: int) -> list[list[str]]:
    many_scenes(count)
    return [BUILD, ["verify", "baked"]]


def verify_pack(count: int) -> list[list[str]]:
    many_scenes(count)
    return [BUILD, PACK, ["verify", "game.pack"]]


def diff_renamed_objects(count: int) -> list[list[str]]:
    siblings(GUARD.replace("Guard", "Sentry"), count)
    set_aside()
    siblings(GUARD, count)
    return [BUILD, BUILD_PATCHED, ["diff", "baked", "patched"]]


def diff_former_names(count: int) -> list[list[str]]:
    siblings(GUARD.replace('"Guard@"', '"Sentry@", was: "Top/Guard@"'), count)
    set_aside()
    siblings(GUARD, count)
    return [BUILD, BUILD_PATCHED, ["diff", "baked", "patched"]]


def diff_scenes(count: int) -> list[list[str]]:
    many_scenes(count, guards=4)
    set_aside()
    many_scenes(count)
    return [BUILD, BUILD_PATCHED, ["diff", "baked", "patched"]]


# Most of these take well under a second, as baking their input takes ten times as long as they do.
JOBS = [
    Job(pack_objects, 50000),
    Job(pack_scenes, 200),
    Job(pack_assets, 2000),
    Job(patch_objects, 50000),
    Job(patch_scenes, 200),
    Job(patch_blobs, 120),
    Job(verify_folder, 300),
    Job(verify_pack, 300),
    Job(diff_renamed_objects, 25000, status=1),
    Job(diff_former_names, 20000),
    Job(diff_scenes, 200, status=1),
]
