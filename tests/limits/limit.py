"""What a limit is, and whether `bake` has kept to it."""

from collections.abc import Callable
from dataclasses import dataclass

from process import GIB, Outcome


@dataclass(frozen=True)
class Limit:
    name: str
    # The greatest size that is allowed, in whatever `write` counts.
    most: int
    # Writes an input of a size into the current folder, and returns the arguments for `bake`.
    write: Callable[[int], list[str]]
    # Words that a message must have, one past the limit, to have named that limit.
    words: str
    # Whether an input at the limit bakes in about a second, and so is tried too.
    is_cheap: bool = True
    # 0 if what is past the limit is left out with a warning.
    status: int = 1
    memory: int = GIB

    def fault(self, size: int, outcome: Outcome) -> str | None:
        is_past = size > self.most
        if outcome.status != (self.status if is_past else 0):
            return outcome.ending()
        # A baker's panic is caught, and then has the status of an ordinary error.
        if "panicked" in outcome.messages:
            return "it panicked"
        # A line of the input that a message quotes could have the words by chance.
        is_named = False
        for line in outcome.messages.splitlines():
            if self.words in line and " | " not in line:
                is_named = True
        if is_past and not is_named:
            return f"no message says `{self.words}`"
        if is_named and not is_past:
            return f"a message says `{self.words}`"
        return None
