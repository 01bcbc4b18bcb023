"""Runs a range of differential cases in one runtime. tests/interop/differential starts it."""

import faulthandler
import os
import random
import shutil
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from command import Graft
from random_jobs import Case, Subject

MOST_SECONDS = 300


def give_up(seed: int, folder: Path) -> None:
    """A runtime that spins cannot be interrupted, so the process has to end."""
    print(f"Seed {seed} HANGS in {folder}", file=sys.__stderr__, flush=True)
    faulthandler.dump_traceback(sys.__stderr__)
    os._exit(1)


def run(make_subject: Callable[[int], Subject], seeds: range) -> Counter[str]:
    """Counts what happened. A case that fails, or is the only one, shows its jobs and keeps its files."""
    counts = Counter({"cases": len(seeds), "failures": 0})
    for seed in seeds:
        graft = Graft(Path(os.environ["GRAFT"]).resolve(), Path(tempfile.mkdtemp(prefix=f"graft-{seed}-")))
        case, fault = Case(graft, make_subject(seed), random.Random(f"jobs {seed}")), ""
        watchdog = threading.Timer(MOST_SECONDS, give_up, [seed, graft.folder])
        watchdog.start()
        try:
            case.run()
        except Exception:  # The runtimes' errors have no common base.
            fault = traceback.format_exc(limit=-2, chain=False)
            counts["failures"] += 1
        finally:
            watchdog.cancel()
        counts.update(case.counts)
        if fault or len(seeds) == 1:
            title = f"Seed {seed} {'FAILED' if fault else 'passed'} in {graft.folder}"
            print(title, *(f"  {line}" for line in case.log), fault, sep="\n", flush=True)
        else:
            shutil.rmtree(graft.folder)
    return counts


def check_quick_subset(
    make_subject: Callable[[int], Subject], count: int, passes: list[str], modes: Sequence[str] = ()
) -> None:
    """No case fails, and the cases do what they are for, each of `passes` and `modes` included."""
    counts = run(make_subject, range(count))
    assert not counts["failures"]
    assert counts["cases that changed the graph"] >= 0.98 * count
    changers = ["partition", "inline", "cse", "prune", "remove-identity", "dedupe-ports", "rewrite", "fuse"]
    changers += ["calibration", "selectors and callbacks", "partition for several back ends", *passes]
    changers += ["infer-shapes", "partition with --stages", "partition by costs"]
    wanted = [
        "compared in several stages",
        "compared after extraction",
        *(f"compared {each}" for each in modes),
        *(f"changes by {each}" for each in changers),
    ]
    assert min(counts[each] for each in wanted) >= 3, counts


def main(first: str, last: str) -> int:
    from subject import RandomSubject

    start = time.monotonic()
    counts = run(RandomSubject, range(int(first), int(last) + 1))
    for what, count in sorted(counts.items(), key=lambda item: (item[0] == "failures", item[0])):
        print(f"{count:8}  {what}")
    print(f"{time.monotonic() - start:8.0f}  seconds")
    return bool(counts["failures"])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
