"""Follows "A first level" in docs/bevy.md word for word, and then edits the scene while the game runs.

Usage: first_level.py CHECKOUT. It needs `bake` on the path, and a display.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path


def command_of(line: str) -> list[str]:
    words = shlex.split(line)
    # As the manual says to with Rust 1.95.
    return ["cargo", "run", "--ignore-rust-version", *words[2:]] if words[:2] == ["cargo", "run"] else words


def expect(game: "subprocess.Popen[str]", expected: str) -> None:
    assert game.stdout is not None
    line = game.stdout.readline().strip()
    print(f"the game says: {line}", flush=True)
    assert line == expected, f"expected {expected!r}"


def play(expected: list[str]) -> None:
    subprocess.run(["cargo", "build", "--ignore-rust-version"], check=True)
    game = subprocess.Popen(["timeout", "600", *command_of("cargo run")], stdout=subprocess.PIPE, text=True)
    try:
        for line in expected:
            expect(game, line)
        scene = Path("scenes/road.subscene.ron")
        scene.write_text(scene.read_text().replace("[Light]", '[Light, Bell(name: "The sun")]'))
        subprocess.run(["bake", "scenes", "--out", "assets/baked"], check=True)
        expect(game, "The sun rings []")
    finally:
        game.terminate()


def follow(section: str) -> None:
    for language, text in re.findall(r"```(\w+).*\n((?:.*\n)*?)```", section):
        lines = text.splitlines()
        if language == "text":
            return play(lines)
        if language != "sh":
            Path(lines[0].lstrip("#/ ")).write_text(text)
            continue
        for line in lines:
            if line.startswith("cd "):
                os.chdir(line.removeprefix("cd "))
            elif line != "cargo run":
                subprocess.run(command_of(line), check=True)
    raise SystemExit("the manual does not say what the game prints")


def main() -> None:
    checkout = Path(sys.argv[1]).resolve()
    section = (checkout / "docs/bevy.md").read_text().split("\n## ")[1]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("subscene").symlink_to(checkout)
        follow(section)


if __name__ == "__main__":
    main()
