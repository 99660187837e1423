"""Times each job at two sizes, and prints a line for each. `benches/growth` runs it."""

import contextlib
import sys
import tempfile
from pathlib import Path

import model_jobs
import output_jobs
import process
import refactoring_jobs
import scene_jobs
from job import Job

JOBS = [*scene_jobs.JOBS, *model_jobs.JOBS, *output_jobs.JOBS, *refactoring_jobs.JOBS]
GROWTH = 10
MOST_SLOWDOWN = 20
MEMORY = 4 * process.GIB


class WrongStatus(Exception):
    pass


def run(bake: Path, arguments: list[str], status: int) -> float:
    outcome = process.run(bake, arguments, MEMORY)
    if outcome.status != status:
        raise WrongStatus(f"in `bake {' '.join(arguments)}`, {outcome.ending()}:\n{outcome.excerpt()}")
    return outcome.cpu_seconds


def seconds(bake: Path, job: Job, size: int) -> float:
    # Each run has a new folder, as many jobs change their input or leave a cache.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        *preparations, timed = job.write(size)
        for arguments in preparations:
            run(bake, arguments, 0)
        return run(bake, timed, job.status)


def passes(bake: Path, job: Job) -> bool:
    # Noise only adds time. So a small run that is slow would hide a fault, and is always repeated; and a large one that is
    # slow would invent a fault, and is repeated if it seems to show one.
    most_slowdown = MOST_SLOWDOWN * (GROWTH if job.is_quadratic else 1)
    small = min(seconds(bake, job, job.size) for _ in range(3))
    large = seconds(bake, job, GROWTH * job.size)
    if large > most_slowdown * small:
        large = min(large, seconds(bake, job, GROWTH * job.size))
    is_as_stated = large <= most_slowdown * small
    verdict = "ok" if is_as_stated else "FAILED"
    times = f"{job.size:6} in {small:6.3f} s, {GROWTH * job.size:7} in {large:6.3f} s"
    remark = ", and is known to be quadratic" if job.is_quadratic else ""
    print(f"{verdict:6} {job.name:22} {times}: {large / small:5.1f} times{remark}", flush=True)
    return is_as_stated


def main() -> None:
    bake = Path(sys.argv[1]).resolve()
    word = sys.argv[2]
    results = []
    for job in JOBS:
        if word not in job.name:
            continue
        try:
            results.append(passes(bake, job))
        except WrongStatus as error:
            print(f"FAILED {job.name}: {error}", flush=True)
            results.append(False)
    if not results:
        sys.exit(f"no job has `{word}` in its name")
    if not all(results):
        sys.exit(f"{results.count(False)} of {len(results)} jobs failed")


if __name__ == "__main__":
    main()
