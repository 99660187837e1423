"""The limits on images, height fields and colliders."""

import struct
import zlib

from limit import Limit
from sources import BUILD, numbered, scene_with, write


def png_chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def black_png(width: int, height: int) -> bytes:
    """It has one bit a pixel, which is the least to compress."""
    header = struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0)
    # Each row starts with a byte that names its filter.
    rows = bytes((1 + (width + 7) // 8) * height)
    chunks = png_chunk(b"IHDR", header) + png_chunk(b"IDAT", zlib.compress(rows, 1)) + png_chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + chunks


def image(rows: int) -> list[str]:
    write("black.png", black_png(32768, rows))
    scene_with('MeshRenderer(material: (texture: "black.png"))')
    return BUILD


def image_for_target(rows: int) -> list[str]:
    return [*image(rows), "--target", "desktop"]


def written_heights(side: int) -> list[str]:
    scene_with("Collider(shape: HeightField(heights: [" + numbered("[0, 1]", side) + "]))")
    return BUILD


def image_of_heights(side: int) -> list[str]:
    write("black.png", black_png(side, side))
    scene_with('Collider(shape: HeightField(image: "black.png"))')
    return BUILD


def hulls(count: int) -> list[str]:
    scene_with(f"MeshRenderer(mesh: Cube), Collider(shape: ConvexParts(max_parts: {count}))")
    return BUILD


LIMITS = [
    Limit("image: rows of 32,768", 16384, image, "536870912 pixels", is_cheap=False),
    Limit("image: the same, for a target", 16384, image_for_target, "536870912 pixels", is_cheap=False),
    Limit("heights: written", 2049, written_heights, "to 2049"),
    Limit("heights: an image", 2049, image_of_heights, "to 2049"),
    Limit("hulls", 256, hulls, "to 256"),
]
