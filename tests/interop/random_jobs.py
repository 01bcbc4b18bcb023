"""One differential case: a random model goes through random jobs, and its runtime judges what comes out."""

import functools
import json
import os
import random
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import stages
from command import Graft
from pipelines import CLEANUPS

# What the manual says is an error, and a random draw can ask for. Any other refusal fails the case.
REFUSALS = {
    "a back end can take none of the nodes pinned to it": r"pins it to \w+, which cannot take it",
    "a group's nodes are pinned apart": r"is pinned to .*, but grouped with",
    "there is nothing to calibrate": r"nothing to calibrate",
    "the graph cannot have that many stages, or that few": r"(cannot make|found no cuts into) \d+ stage",
    "an engine cannot stand for a stage": r"refuses a stage .* needs an input and an output",
    "a node or group alone is above a limit": r"alone .* above the limit",
    "costs need sizes that the inputs leave open": r"needs? static shapes, but",
}
MOST_JOBS = 12


@dataclass(frozen=True)
class Interface:
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)

    @property
    def options(self) -> list[str]:
        return (
            ["--inputs", ",".join(self.inputs), "--outputs", ",".join(self.outputs)] if self.outputs else []
        )


class Subject(Protocol):
    """A random model, a way to use it, and its runtime. Each runtime's subject.py has one."""

    suffix: str
    model: bytes | Path  # A path is a SavedModel's folder.
    interface: Interface  # For jobs that keep the model whole.
    cut: Interface  # For `split` and `extract`. Without outputs, the model stays whole.
    passes: Sequence[str]  # Besides the clean-ups and `rewrite`.
    flags: Sequence[str]  # Of `partition`.
    rules: str
    run_apart: Sequence[str]  # Names that are run besides the declared outputs, and never with them.

    def ops(self, model: bytes) -> list[str]: ...
    def node_names(self, model: bytes) -> list[str]: ...
    def check(self, model: Any) -> list[str]:
        """Asserts that the bytes or the folder give the original's results, and names the modes it ran in."""

    def check_cut(self, run: Callable[[dict, stages.Runner], dict]) -> None:
        """The same, for a function from feeds to values that runs files with the given runner."""


class RefusedError(Exception):
    """One of the REFUSALS."""


class Case:
    def __init__(self, graft: Graft, subject: Subject, rng: random.Random) -> None:
        self.graft, self.subject, self.rng = graft, subject, rng
        self.counts: Counter[str] = Counter()
        self.log: list[str] = []
        self.files = 0
        self.original = self.current = f"0{subject.suffix}"
        if isinstance(subject.model, Path):
            shutil.copytree(subject.model, graft.folder / self.original)
        else:
            graft.write(self.original, subject.model)
        graft.write("random.rules", subject.rules.encode())

    def run(self) -> None:
        """Draws more jobs while the graph is the original, since comparing that would prove nothing."""
        weights = {self.pipeline: 10, self.partition: 6, self.select: 2, self.calibrate: 1, self.as_text: 2}
        least = self.rng.randint(1, 4)
        for number in range(1, MOST_JOBS + 1):
            self.attempt(*self.rng.choices(list(weights), list(weights.values())))
            if number >= least and self.differ(self.original, self.current):
                self.counts["cases that changed the graph"] += 1
                break
        endings = [8, 2, 1] if self.subject.cut.outputs else [1, 0, 0]
        self.rng.choices([self.compare, self.split, self.extract], endings)[0]()

    def attempt(self, job: Callable[[], object]) -> None:
        try:
            job()
        except RefusedError as reason:
            self.counts[f"refused: {reason}"] += 1

    @property
    def model(self) -> bytes:
        path = self.graft.folder / self.current
        return (path / "saved_model.pb" if path.is_dir() else path).read_bytes()

    def next_file(self, ending: str = "", is_part: bool = False) -> str:
        """A part of a MetaGraph is a GraphDef."""
        self.files += 1
        suffix = ".pb" if is_part and self.subject.suffix == ".meta" else self.subject.suffix
        return f"{self.files}{suffix}{ending}"

    def differ(self, first: str, second: str) -> bool:
        done = self.graft("diff", first, second, status=None)
        assert done.returncode in (0, 1) and not done.stderr, done.stderr
        return bool(done.returncode)

    def execute(self, output: str, *words: object, program: Path | None = None) -> str:
        tool = Graft(program, self.graft.folder) if program else self.graft
        self.log.append(subprocess.list2cmdline([tool.binary.name, *map(str, words)]))
        done = tool(*words, status=None)
        if done.returncode == 1:
            assert not (self.graft.folder / output).exists(), "a job that failed wrote its output"
            for reason, pattern in REFUSALS.items():
                if re.search(pattern, done.stderr):
                    raise RefusedError(reason)
        assert done.returncode == 0, f"status {done.returncode}: {done.stderr}"
        return done.stdout

    def rewrite(self, command: str, *options: object, ending: str = "") -> str:
        output = self.next_file(ending, is_part=command == "extract")
        report = self.execute(output, command, self.current, "-o", output, *options)
        self.current = output
        return report

    def note(self, what: str, changed: bool) -> None:
        self.counts[f"changes by {what}"] += changed

    # ---- Drawing options

    def some(self, items: list[str], share: float) -> list[str]:
        return self.rng.sample(items, max(1, round(share * len(items))))

    def support(self) -> dict[str, object]:
        key, share = self.rng.choice(
            [("ops", 0.6), ("ops", 0.8), ("ops", 1), ("except", 0.1), ("except", 0.25)]
        )
        flags = {flag: True for flag in self.subject.flags if self.rng.random() < 0.25}
        return {key: self.some(self.subject.ops(self.model), share)} | flags

    def cost(self) -> dict[str, float]:
        """Such that some segments of these tiny tensors pay, and others do not."""
        rates = {key: 10 ** self.rng.uniform(10, 13) for key in ("speed", "bandwidth", "link")}
        return rates | {"launch": self.rng.choice([0, 1e-9, 1e-8])}

    def backend_files(self) -> list[str]:
        files, have_costs = [], self.rng.random() < 0.3
        for name in ("npu", "dsp", "gpu")[: self.rng.randint(2, 3)]:
            backend = {"ops": self.some(self.subject.ops(self.model), self.rng.uniform(0.3, 0.9))}
            backend |= {"types": ["float32"]} if self.rng.random() < 0.2 else {}
            backend |= {"max_weights": self.rng.randint(16, 99)} if self.rng.random() < 0.3 else {}
            backend |= {"stateful": self.rng.random() < 0.25, "static_shapes": self.rng.random() < 0.15}
            backend |= {"cost": self.cost()} if have_costs else {}
            files.append(self.graft.write(f"{name}.{self.files}.json", json.dumps(backend).encode()).name)
        return files

    def limits(self) -> dict[str, object]:
        draw = self.rng.randint
        sizes = {"min-size": draw(2, 3), "max-size": draw(3, 9)}
        sizes["max-segments"] = draw(1, 6)
        limits = {key: value for key, value in sizes.items() if self.rng.random() < 0.15}
        return limits | {"strategy": self.rng.choice(["fewest", "fewest", "connected"])}

    def stage_options(self) -> dict[str, object]:
        """A slow link has values computed twice."""
        draw, names = self.rng.choice, self.subject.node_names(self.model)
        options = {"link": draw(["1K", "1M"]), "balance": "weights", "max-activations": draw([200, 400, 800])}
        if names:
            times = {"nodes": {name: self.rng.random() * 1e-8 for name in self.some(names, 0.3)}}
            options["times"] = self.graft.write(f"times.{self.files}.json", json.dumps(times).encode()).name
        drawn = {key: value for key, value in options.items() if self.rng.random() < 0.3}
        return drawn | {"stages": draw([2, 3, 4, 6, 9])}

    def named_constraints(self, backends: list[str]) -> dict[str, object]:
        names, found = self.subject.node_names(self.model), {}
        if names and self.rng.random() < 0.3:
            found["pin"] = [name + self.rng.choice(["", "", "*"]) for name in self.some(names, 0.05)]
        elif names and self.rng.random() < 0.1:
            found["pin"] = [f"{self.rng.choice(names)[:1]}*={self.rng.choice(backends)}"]
        if len(names) > 2 and self.rng.random() < 0.2:
            found["group"] = ["+".join(self.rng.sample(names, self.rng.randint(2, 3)))]
        return found

    def partition_options(self) -> list[str]:
        files = self.backend_files() if self.rng.random() < 0.4 else []
        backends = [file.partition(".")[0] for file in files] or ["default"]
        if self.rng.random() < 0.3:
            options = self.stage_options() | ({} if files or self.rng.random() < 0.7 else self.support())
        else:
            options = self.limits() | ({} if files else self.support())
        # Simplifying removes what is not declared, and the nodes that constraints name.
        if not self.subject.run_apart and self.rng.random() < 0.25:
            options["simplify"] = True
        else:
            options |= self.named_constraints(backends)
        words = ["--backend", *files] if files else []
        if files and "engine" in self.subject.flags and self.rng.random() < 0.25:
            options["engine"] = True
        for key, value in options.items():
            text = ",".join(value) if isinstance(value, list) else str(value)
            words += [f"--{key}"] if value is True else [f"--{key}", text]
        return words

    def partition_pass(self, name: str, pins: Sequence[str]) -> str:
        options = self.support() | self.limits() | ({"pin": list(pins)} if pins else {})
        texts = (
            f"{key}=[{','.join(value)}]" if isinstance(value, list) else f"{key}={str(value).lower()}"
            for key, value in options.items()
        )
        return f"{name}({','.join(texts)})"

    def lower_pass(self) -> str:
        if self.rng.random() < 0.5:
            return f"lower(backend=[{','.join(self.backend_files())}])"
        return f"lower(except=[{','.join(self.some(self.subject.ops(self.model), 0.3))}])"

    # ---- Jobs

    def pipeline(self) -> None:
        others = ["sort", "inline", "dedupe-ports", "rewrite(rules=random.rules)", "partition", "partition"]
        others += ["infer-shapes"]
        passes = self.rng.choices([*CLEANUPS, *others, *self.subject.passes], k=self.rng.randint(1, 6))
        if self.rng.random() < 0.2:
            passes.append(f"repeat({','.join(self.rng.sample(CLEANUPS, 3))})")
        # Pruning keeps only what is declared. The pins stop a call from tying those names together.
        apart = self.subject.run_apart if re.search("prune|simplify", ",".join(passes)) else []
        passes = [self.partition_pass(each, apart) if each == "partition" else each for each in passes]
        passes = [self.lower_pass() if each == "lower" else each for each in passes]
        interface = Interface(self.subject.interface.inputs, [*self.subject.interface.outputs, *apart])
        report = self.rewrite("run", "--verify", "--passes", ",".join(passes), *interface.options)
        for name, outcome in re.findall(r"^([\w-]+): (.*)", report, re.MULTILINE):
            self.note(name, not outcome.startswith("no change"))

    def partition(self) -> None:
        options = [*self.partition_options(), *self.subject.interface.options]
        segments = json.loads(self.rewrite("partition", *options, "--json"))["segments"]
        for option in (
            "fewest",
            "connected",
            "--pin",
            "--group",
            "--min-size",
            "--max-size",
            "--stateful",
            "--engine",
            "--simplify",
            "--stages",
            "--link",
            "--balance",
            "--times",
            "--max-activations",
        ):
            self.note(f"partition with {option}", bool(segments) and option in options)
        files = [self.graft.folder / word for word in options if re.fullmatch(r"npu.*\.json", word)]
        self.note(
            "partition by costs", bool(segments) and any('"cost"' in each.read_text() for each in files)
        )
        self.note("partition for several back ends", len({each["backend"] for each in segments}) > 1)

    def select(self) -> None:
        output, interface = self.next_file(), self.subject.interface
        words = self.current, output, self.rng.getrandbits(32), *map(",".join, vars(interface).values())
        self.execute(output, *words, program=Path(os.environ["GRAFT_SELECT_RANDOMLY"]))
        self.note("selectors and callbacks", self.differ(self.current, output))
        self.current = output

    def calibrate(self) -> None:
        declared = self.subject.interface.options
        self.rewrite("run", "--verify", "--passes", self.partition_pass("calibrate", []), *declared)
        ranges = {tap.decode(): [-1, 1] for tap in re.findall(rb"graft_segment_\d+/tap_\d+", self.model)}
        file = self.graft.write(f"ranges.{self.files}.json", json.dumps(ranges).encode()).name
        self.rewrite("run", "--verify", "--passes", f"finish-calibration(ranges={file})", *declared)
        self.note("calibration", True)

    def as_text(self) -> None:
        before = self.current
        self.rewrite("convert", ending=".pbtxt")
        self.rewrite("convert")
        assert not self.differ(before, self.current), "the round trip through text changed the graph"
        self.counts["round trips through text"] += 1

    # ---- Endings

    def compare(self) -> None:
        path = self.graft.folder / self.current
        modes = self.subject.check(path if path.is_dir() else self.model)
        self.counts.update(f"compared {mode}" for mode in modes)

    def split(self) -> None:
        while not (self.graft.folder / "stages").exists():
            options = [*self.partition_options(), *self.subject.cut.options]
            self.attempt(
                functools.partial(self.execute, "stages", "split", self.current, "-o", "stages", *options)
            )
        folder = self.graft.folder / "stages"
        self.subject.check_cut(lambda feeds, runner: stages.run(folder, feeds, runner))
        self.counts[
            "compared in several stages" if stages.backends(folder)[1:] else "compared in one stage"
        ] += 1

    def extract(self) -> None:
        self.rewrite("extract", *self.subject.cut.options)
        path, outputs = self.graft.folder / self.current, self.subject.cut.outputs
        self.subject.check_cut(
            lambda feeds, runner: dict(zip(outputs, runner(path, outputs, feeds), strict=True))
        )
        self.counts["compared after extraction"] += 1
