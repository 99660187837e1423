"""Tries each limit, and prints a line for each case. `.ci/limits` runs it."""

import contextlib
import sys
import tempfile
from pathlib import Path

import animation_limits
import art_limits
import model_limits
import output_limits
import process
import source_limits
import value_limits
from limit import Limit

LIMITS = [
    *source_limits.LIMITS,
    *value_limits.LIMITS,
    *art_limits.LIMITS,
    *model_limits.LIMITS,
    *animation_limits.LIMITS,
    *output_limits.LIMITS,
]


def passes(bake: Path, limit: Limit, size: int) -> bool:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        outcome = process.run(bake, limit.write(size), limit.memory)
    fault = limit.fault(size, outcome)
    verdict = "ok" if fault is None else "FAILED"
    side = "past" if size > limit.most else "at"
    cost = f"{outcome.cpu_seconds:6.2f} s {outcome.peak_bytes >> 20:5} MiB"
    print(f"{verdict:6} {limit.name:36} {side:4} {limit.most:>13,} {cost}", flush=True)
    if fault is not None:
        print(f"  {fault}:\n{outcome.excerpt()}", flush=True)
    return fault is None


def main() -> None:
    bake = Path(sys.argv[1]).resolve()
    word = sys.argv[2]
    results = []
    for limit in LIMITS:
        if word not in limit.name:
            continue
        if limit.is_cheap:
            results.append(passes(bake, limit, limit.most))
        results.append(passes(bake, limit, limit.most + 1))
    if not results:
        sys.exit(f"no case has `{word}` in its name")
    if not all(results):
        sys.exit(f"{results.count(False)} of {len(results)} cases failed")


if __name__ == "__main__":
    main()
