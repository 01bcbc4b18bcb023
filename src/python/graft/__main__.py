"""`python -m graft` runs the `graft` command, for when pip's folder of programs is not on PATH."""

import os
import signal
import sys
from importlib.metadata import files
from pathlib import Path


def find_command() -> Path:
    """pip records where it has put each file. With --target, it then moves programs beside the package."""
    places = [Path(file.locate()) for file in files("graft-graphs") or [] if file.name == "graft"]
    places.append(Path(__file__).parent.parent / "bin" / "graft")
    for place in places:
        if place.is_file():
            return place
    sys.exit("graft: the command is missing; install graft-graphs again")


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the command would inherit that.
    os.execv(find_command(), ["graft", *sys.argv[1:]])
