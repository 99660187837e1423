"""Builds a glTF model."""

import json
from array import array
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from sources import write

Json = dict[str, Any]

FLOAT = 5126
LANES = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}


class Model:
    def __init__(self) -> None:
        self.lists: defaultdict[str, list[Json]] = defaultdict(list)
        self.buffer = bytearray()

    def add(self, kind: str, item: Json) -> int:
        """Adds to one of the file's lists, such as `nodes`, and returns the item's index."""
        self.lists[kind].append(item)
        return len(self.lists[kind]) - 1

    def zeroes(self, shape: str, count: int) -> int:
        """An accessor with no buffer view, which takes no room in the file."""
        return self.add("accessors", {"componentType": FLOAT, "type": shape, "count": count})

    def floats(self, shape: str, numbers: Iterable[float]) -> int:
        values = array("f", numbers)
        view = self.add("bufferViews", {"buffer": 0, "byteOffset": len(self.buffer), "byteLength": 4 * len(values)})
        self.buffer += values.tobytes()
        accessor = self.zeroes(shape, len(values) // LANES[shape])
        self.lists["accessors"][accessor]["bufferView"] = view
        return accessor

    def triangle(self) -> Json:
        """A primitive."""
        return {"attributes": {"POSITION": self.floats("VEC3", [0, 0, 0, 1, 0, 0, 0, 1, 0])}}

    def mesh(self, *primitives: Json) -> int:
        return self.add("meshes", {"primitives": primitives})

    def clip(self, name: str, nodes: Iterable[int], frames: int = 2) -> None:
        """Slides each of the nodes along X."""
        positions: list[float] = []
        for frame in range(frames):
            positions += [frame / frames, 0, 0]
        sampler = {"input": self.floats("SCALAR", range(frames)), "output": self.floats("VEC3", positions)}
        channels = [{"sampler": 0, "target": {"node": node, "path": "translation"}} for node in nodes]
        self.add("animations", {"name": name, "samplers": [sampler], "channels": channels})

    def save(self, top_nodes: Iterable[int], name: str = "model") -> None:
        document: Json = {"asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": list(top_nodes)}], **self.lists}
        if self.buffer:
            document["buffers"] = [{"uri": f"{name}.bin", "byteLength": len(self.buffer)}]
            write(f"{name}.bin", bytes(self.buffer))
        write(f"{name}.gltf", json.dumps(document))
