"""Run a node as a child process, as the demo, the tests and the benchmarks do."""

import json
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

STOP_SECONDS = 20


class NodeProcess:
    """`python -m module`, with ROS parameters and remappings. Use it in a `with` block."""

    def __init__(
        self,
        module: str,
        parameters: Mapping[str, Any] | None = None,
        remap: Mapping[str, str] | None = None,
        *,
        arguments: Sequence[str] = (),
        ros_arguments: Sequence[str] = (),
        environment: Mapping[str, str] | None = None,
    ) -> None:
        command = [sys.executable, "-m", module, *arguments, "--ros-args", *ros_arguments]
        for name, value in (parameters or {}).items():
            command += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
        for name, target in (remap or {}).items():
            command += ["-r", f"{name}:={target}"]
        command.append("--disable-external-lib-logs")  # no files in ~/.ros/log
        self._folder = tempfile.TemporaryDirectory(prefix="vif_saa_")
        self._log = Path(self._folder.name, "log")
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                command, stdout=log, stderr=subprocess.STDOUT, env=environment
            )

    @property
    def log(self) -> str:
        """Everything the node has printed."""
        return self._log.read_text(encoding="utf-8", errors="replace")

    @property
    def running(self) -> bool:
        """Whether the process has not ended."""
        return self.process.poll() is None

    def stop(self) -> int:
        """Press Ctrl-C and return the exit code; a node that does not end is killed."""
        self.process.send_signal(signal.SIGINT)
        try:
            return self.process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            return self.process.wait()

    def __enter__(self) -> "NodeProcess":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._folder.cleanup()
