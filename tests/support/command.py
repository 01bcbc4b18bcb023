"""Runs the graft command. Tests get a Graft from the `graft` fixture."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Partition:
    model: bytes
    report: dict

    @property
    def segments(self) -> list[set[str]]:
        return [set(segment["nodes"]) for segment in self.report["segments"]]

    @property
    def reasons(self) -> dict[str, str]:
        return {entry["node"]: entry["reason"] for entry in self.report["left_out"]}


@dataclass(frozen=True)
class Graft:
    binary: Path
    folder: Path  # The working directory. A failed test's files stay there.
    launcher: tuple[str, ...] = ()  # What starts a binary of another platform.

    def __call__(self, *args: object, status: int | None = 0) -> subprocess.CompletedProcess[str]:
        command = [str(word) for word in (*self.launcher, self.binary, *args)]
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, encoding="utf-8", timeout=120, check=False
        )
        assert status in (None, done.returncode), f"in {self.folder}: {' '.join(command)}\n{done.stderr}"
        return done

    def write(self, name: str, model) -> Path:
        """Saves bytes or a protobuf message in the working directory."""
        path = self.folder / name
        path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString(deterministic=True))
        return path

    def rewrite(self, command: str, model, *options: object, suffix: str = ".pb") -> bytes:
        """The file that `graft COMMAND MODEL -o OUT OPTIONS` writes."""
        return self._rewrite(command, model, options, suffix)[0]

    def partition(self, model, *options: object, suffix: str = ".pb") -> Partition:
        """Partitions, and checks that doing so again changes nothing."""
        result, report = self._rewrite("partition", model, (*options, "--json"), suffix)
        self("partition", f"out{suffix}", "-o", f"again{suffix}", *options)
        unchanged = (self.folder / f"again{suffix}").read_bytes() == result
        assert unchanged, f"in {self.folder}: partitioning out{suffix} again with {options} changed it"
        return Partition(result, json.loads(report))

    def _rewrite(self, command: str, model, options, suffix: str) -> tuple[bytes, str]:
        done = self(command, self.write(f"in{suffix}", model).name, "-o", f"out{suffix}", *options)
        return (self.folder / f"out{suffix}").read_bytes(), done.stdout
