"""The limits that `bake inspect` and `bake verify` meet in a pack, a manifest or a save.

A file that only claims a size is damaged even when the claim is within the limit, so none is tried at the limit.
"""

import os
from pathlib import Path

from limit import Limit
from process import GIB
from sealed import blake3, integer, list_of, record, seal

MIB = 1 << 20
# Where a pack's blocks start.
BLOCKS_START = 128
NONE = b"\0"
SOME = b"\1"
FILE_ID = bytes(17)
STORED = 0
LZ4 = 1


def block(size: int, codec: int, unpacked_size: int, checksum: bytes = bytes(8)) -> bytes:
    return NONE + integer(BLOCKS_START) + integer(size) + integer(codec) + integer(unpacked_size) + checksum


def pack(index_block: bytes, index: bytes) -> list[str]:
    Path("game.pack").write_bytes(seal(b"SUBSCPAK", 1, index_block).ljust(BLOCKS_START, b"\0") + index)
    return ["verify", "game.pack"]


def pack_with_index(fields: bytes) -> list[str]:
    index = record(fields)
    return pack(block(len(index), STORED, len(index), blake3(index)[:8]), index)


def pack_with(blocks: list[bytes], files: list[bytes]) -> list[str]:
    manifest = seal(b"SUBSCMAN", 2, list_of([]))
    # It patches nothing, needs nothing, and has no parts and no filters.
    start = record(manifest) + NONE + list_of([]) + list_of([])
    return pack_with_index(start + list_of(blocks) + list_of([]) + list_of(files))


def index_size(size: int) -> list[str]:
    return pack(block(MIB, LZ4, size), bytes(MIB))


def index_ratio(size: int) -> list[str]:
    return pack(block(100, LZ4, size), bytes(100))


def block_size(size: int) -> list[str]:
    return pack_with([block(1, LZ4, size)], [])


def spans(count: int) -> list[str]:
    first_byte = SOME + integer(0) + integer(0) + integer(1) + NONE + NONE
    return pack_with([block(1, STORED, 1)], [FILE_ID + list_of([first_byte] * count) + NONE + NONE])


def unpacked_size(size: int) -> list[str]:
    def write(claim: int) -> list[str]:
        # A span with no block is zeroes, which are added to an earlier file.
        zeroes = NONE + integer(0) + integer(claim) + NONE + SOME + integer(0)
        return pack_with([], [FILE_ID + list_of([zeroes]) + SOME + FILE_ID + NONE])

    # The limit depends on the pack's own size, which is the same for any large claim.
    write(size)
    return write(size + 256 * os.path.getsize("game.pack"))


def list_in_index(size: int) -> list[str]:
    return pack_with_index(integer(size))


def list_in_manifest(size: int) -> list[str]:
    # One scene, whose name claims that many bytes.
    Path("baked").mkdir()
    Path("baked/subscene.manifest").write_bytes(seal(b"SUBSCMAN", 2, integer(1) + record(integer(size))))
    return ["inspect", "baked"]


def save_size(size: int) -> list[str]:
    Path("game.save").write_bytes(seal(b"SUBSCSAV", 1, integer(0)))
    os.truncate("game.save", size)
    return ["inspect", "game.save"]


LIMITS = [
    Limit("pack: its index", 32 * MIB, index_size, "limit of 32 MiB", is_cheap=False),
    Limit("pack: an index stored in 100 bytes", MIB + 6400, index_ratio, "64 times its size", is_cheap=False),
    Limit("pack: a block", 4 * MIB, block_size, "limit of 4 MiB", is_cheap=False),
    Limit("pack: spans in a block", 256, spans, "limit of 256 spans", is_cheap=False),
    Limit("pack: what it unpacks to", GIB, unpacked_size, "beyond its limit of", is_cheap=False),
    Limit("list: in an index", GIB, list_in_index, "1 GiB", is_cheap=False),
    Limit("list: in a manifest", GIB, list_in_manifest, "1 GiB", is_cheap=False),
    Limit("save: its size", 512 * MIB, save_size, "over 512 MiB", is_cheap=False),
]
