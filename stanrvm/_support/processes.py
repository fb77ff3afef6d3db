"""Child processes and scratch files that never outlive the call that made them.

An exception, Ctrl-C included, cleans up on its way out. For the deaths that raise none,
such as SIGTERM and SIGKILL, a small shell waits on a pipe that closes when Python is gone.
That works in any thread, and leaves the program's signal handlers alone.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from . import platforms

_GUARD = """
trap '' INT TERM HUP
while read pid; do adopted="$adopted $pid"; done
kill -TERM 0 $adopted
rm -rf -- "$@"
sleep 0.3
rm -rf -- "$@"
kill -KILL 0
"""


class Guard:
    """Starts processes that end, and names paths that go, when the block does."""

    def __init__(self, *paths: Path) -> None:
        self._paths = paths
        self._children: list[subprocess.Popen[bytes]] = []
        self._group: dict[str, Any] = {}

    def __enter__(self) -> "Guard":
        if platforms.HERE.has_process_groups:
            shell = subprocess.Popen(
                ["/bin/sh", "-c", _GUARD, "stanrvm-guard", *self._paths],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={"PATH": f"{os.defpath}:{os.environ.get('PATH', '')}"},
                process_group=0,
            )
            self._children.append(shell)
            self._group = {"process_group": shell.pid}
        return self

    def start(self, command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
        """A process whose output and errors both come through its `stdout`."""
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            **self._group,
            **options,
        )
        self._children.append(child)
        return child

    def adopt(self, pid: int) -> None:
        """Have the shell also end this process, which a library started, if Python dies."""
        if self._group and (pipe := self._children[0].stdin):
            os.write(pipe.fileno(), b"%d\n" % pid)

    def __exit__(self, *exception: object) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if self._group:
                os.killpg(self._group["process_group"], signal.SIGKILL)
        for child in self._children:
            with child:
                if child.poll() is None and (
                    command := platforms.HERE.command_to_end(child.pid)
                ):
                    with contextlib.suppress(OSError):
                        subprocess.run(command, capture_output=True)
                child.kill()
        for path in self._paths:
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            else:
                with contextlib.suppress(OSError):
                    path.unlink()


@contextlib.contextmanager
def workspace(parent: str | None = None) -> Iterator[tuple[Path, Guard]]:
    """A new private folder, by default among the temporary ones, and its guard."""
    folder = Path(parent or tempfile.gettempdir(), f"stanrvm-{os.urandom(8).hex()}").absolute()
    with Guard(folder) as guard:
        folder.mkdir(mode=0o700)
        yield folder, guard
