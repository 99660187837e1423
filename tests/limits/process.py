"""Runs `bake` with a cap on its memory and its time, and measures both. It needs Linux."""

import os
import resource
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

GIB = 1 << 30
TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Outcome:
    # The exit status, or minus the number of the signal that ended the process.
    status: int
    messages: str
    # User and system time together, which other work on the machine disturbs less than it does the clock.
    cpu_seconds: float
    # It is never less than this script's own few megabytes, which the process has until it becomes `bake`.
    peak_bytes: int

    def ending(self) -> str:
        if self.status == -signal.SIGALRM:
            return f"it was still running after {TIMEOUT_SECONDS} s"
        if self.status < 0:
            return f"it died of {signal.Signals(-self.status).name}"
        return f"its status was {self.status}"

    def excerpt(self) -> str:
        """The start of the messages. They quote the input, so their lines can be very long."""
        lines = []
        for line in self.messages.splitlines()[:6]:
            lines.append("    " + line[:240])
        return "\n".join(lines)


def run(bake: Path, arguments: list[str], memory: int) -> Outcome:
    def restrict() -> None:
        # RLIMIT_AS would also count mapped files, and the addresses that the allocator only reserves.
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # An alarm outlives `exec`, and ends a program that does not handle it.
        signal.alarm(TIMEOUT_SECONDS)

    # A shared asset cache would let a run skip the work that is being measured.
    environment = dict(os.environ, NO_COLOR="1", RUST_BACKTRACE="0")
    environment.pop("SUBSCENE_ASSET_CACHE", None)
    with tempfile.TemporaryFile() as log:
        child = subprocess.Popen(
            [bake, *arguments],
            stdout=subprocess.DEVNULL,
            stderr=log,
            env=environment,
            preexec_fn=restrict,  # noqa: PLW1509 - It is unsafe only with threads, and this script has none.
        )
        # `Popen.wait` would throw away what the child has used.
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        messages = log.read().decode(errors="replace")
    return Outcome(child.returncode, messages, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)
