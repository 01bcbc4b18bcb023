"""Runs graft and the peers, and keeps their inputs in the cache folder."""

from __future__ import annotations

import functools
import hashlib
import json
import os
import re
import resource
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import graphs
from awkward_graphs import Family


class BenchError(Exception):
    pass


@dataclass(frozen=True)
class Timing:
    ms: float  # The whole process.
    phases: dict[str, float]  # What --timing printed.


@dataclass(frozen=True)
class PeerTiming:
    ms: float
    count: int  # The nodes, bytes or segments in the peer's result.


def execute(*command: object, **options) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    if done.returncode != 0:
        raise BenchError(f"{' '.join(words)} ended with status {done.returncode}\n{done.stderr[-2000:]}")
    return done


def children_cpu_ms() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1e3 * (usage.ru_utime + usage.ru_stime)


def cached(path: Path, make: Callable[[Path], object]) -> Path:
    """Calls make(path) unless the file exists. An interrupted run leaves no partial file under that name."""
    if not path.exists():
        print(f"making {path}", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{os.getpid()}.{path.name}")
        make(partial)
        partial.replace(path)
    return path


class Bench:
    def __init__(self, graft: Path, cache: Path, scratch: Path, quick: bool) -> None:
        self.binary = graft
        self.cache = cache
        self.scratch = scratch
        self.quick = quick
        self.repeats = 1 if quick else 5
        self.nodes = 2_000 if quick else 100_000  # The standard size; the large graphs have ten times that.

    def model(self, name: str, make: Callable[[], bytes]) -> Path:
        """A cached input. Delete the cache's graphs folder after changing a generator."""
        path = cached(self.cache / "graphs" / name, lambda partial: partial.write_bytes(make()))
        path.read_bytes()  # Otherwise whoever runs first pays for filling the page cache.
        return path

    def synthetic(self, shape: graphs.Shape, nodes: int) -> Path:
        return self.model(f"{shape.__name__}_{nodes}.pb", lambda: graphs.synthetic(shape, nodes))

    def awkward(self, family: Family, nodes: int) -> Path:
        return self.model(f"awkward/{nodes}_{family}", lambda: family.serialized(nodes))

    def resnet50(self) -> Path:
        return self.model("resnet50.pb", graphs.resnet50)

    def graft(self, *args: object, output: str | None = "out.pb", repeats: int = 5) -> Timing:
        """The best times of the command in fresh processes, writing a new `output` in the scratch folder."""
        totals, phases = [], {}
        for _ in range(min(repeats, self.repeats)):
            command = self._command(args, output)
            start = children_cpu_ms()
            log = execute(*command, "--timing").stderr
            totals.append(children_cpu_ms() - start)
            for phase, ms in re.findall(r"^\s*(\S+)\s+([\d.]+) ms", log, re.MULTILINE):
                phases[phase] = min(float(ms), phases.get(phase, float(ms)))
        return Timing(min(totals), phases)

    def graft_json(self, *args: object) -> dict:
        return json.loads(execute(self.binary, *args, "--json").stdout)

    def peak_mb(self, *args: object, output: str | None = "out.pb") -> float:
        """The command's peak resident memory. A direct child would inherit this process's peak."""
        kib = execute("time", "--format=%M", *self._command(args, output)).stderr.split()[-1]
        return int(kib) * 1024 / 1e6

    def _command(self, args: Sequence[object], output: str | None) -> list[object]:
        if output is None:
            return [self.binary, *args]
        target = self.scratch / output
        execute("rm", "-rf", target)  # Freeing the previous output's pages is not part of the job.
        return [self.binary, *args, "-o", target]

    def build(self, target: str, *options: str) -> Path:
        """Builds a CMake target beside the command, if that is in a build folder. Gives the folder."""
        folder = self.binary.parent
        if not (folder / "CMakeCache.txt").exists():
            folder = self.scratch / "build"
        execute("cmake", "-S", Path(__file__).parents[2], "-B", folder, *options)
        execute("cmake", "--build", folder, "--parallel", 2, "--target", target)
        return folder

    def program(self, target: str) -> Path:
        """One of this folder's programs."""
        return self.build(target) / "tests" / target

    def tensorflow(
        self, phase: str, model: Path, unsupported: Sequence[str] = ("Erf",), timeout: float | None = None
    ) -> PeerTiming:
        """The best time of a tf_peer phase, repeated in one process. May raise subprocess.TimeoutExpired."""
        return self._peer(model, phase, self.repeats, *unsupported, timeout=timeout)

    def tensorflow_fresh(self, phase: str, model: Path) -> PeerTiming:
        """The same with a new process for each run. Loading TensorFlow's libraries is not counted."""
        return min((self._peer(model, phase, 1) for _ in range(self.repeats)), key=lambda timing: timing.ms)

    def _peer(self, *args: object, timeout: float | None = None) -> PeerTiming:
        return PeerTiming(**json.loads(execute(self.tf_peer, *args, timeout=timeout).stdout))

    @functools.cached_property
    def tf_peer(self) -> Path:
        source = Path(__file__).with_name("tf_peer.cc")
        digest = hashlib.sha256(source.read_bytes()).hexdigest()[:12]
        return cached(self.cache / "peers" / f"tf_peer-{digest}", lambda path: build_tf_peer(source, path))


def build_tf_peer(source: Path, binary: Path) -> None:
    """Compiles against the TensorFlow of the environment that runs this script."""
    prefix, headers = Path(sys.prefix), Path(sysconfig.get_path("purelib"), "tensorflow", "include")
    abseil = execute(
        *("pkg-config", "--libs-only-l", "absl_status", "absl_check", "absl_flat_hash_map"),
        env={**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib" / "pkgconfig")},
    ).stdout.split()
    execute(
        *(os.environ.get("CXX", "g++"), "-std=c++17", "-O2", "-DNDEBUG", source, "-o", binary),
        *("-isystem", headers, "-isystem", prefix / "include"),
        *(f"-L{prefix / 'lib'}", f"-Wl,-rpath,{prefix / 'lib'}"),
        *("-ltensorflow_cc", "-ltensorflow_framework", "-lprotobuf", *abseil, "-ldl"),
    )
