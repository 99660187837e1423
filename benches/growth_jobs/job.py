"""What a job is."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Job:
    # Writes an input of a size into the current folder. It returns the arguments of one or more runs of `bake`: the last is
    # timed, and any others prepare for it.
    write: Callable[[int], list[list[str]]]
    # The smaller size. Ten times this should take about a second: much less, and starting `bake` hides the growth.
    size: int
    # What the timed run should exit with.
    status: int = 0
    # Whether docs/limits.md says that it grows with the square. It must still grow no faster than that.
    is_quadratic: bool = False

    @property
    def name(self) -> str:
        return self.write.__name__.replace("_", "-")
