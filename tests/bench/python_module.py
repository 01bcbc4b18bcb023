"""Times the Python module, and onnxslim beside it, without starting Python and importing them.

Usage: python_module.py file COMMAND OPTIONS MODEL OUT   One job from file to file. OPTIONS are JSON.
       python_module.py proto TOOL REPEATS MODEL...      `simplify` from ModelProto to ModelProto.
It prints a line of milliseconds for each model.
"""

import contextlib
import json
import sys
import time
from collections.abc import Callable

import graft


def milliseconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return 1e3 * (time.process_time() - start)


def file_to_file(command: str, options: dict[str, object], source: str, target: str) -> None:
    with graft.load(source) as model:
        if command == "split":
            model.split(target, **options)
        else:
            getattr(model, command)(**options)
            model.save(target)


def simplified(proto: object) -> object:
    with graft.load(proto) as model:
        model.simplify()
        return model.to_proto()


def time_protos(tool: str, repeats: int, sources: list[str]) -> None:
    import onnx
    import onnxslim

    simplify = {"graft": simplified, "onnxslim": onnxslim.slim}[tool]
    with contextlib.redirect_stdout(sys.stderr):
        simplify(onnx.load(sources[0]))  # A warm-up.
        times = [min(milliseconds(simplify, onnx.load(each)) for _ in range(repeats)) for each in sources]
    print(*times, sep="\n")


if __name__ == "__main__":
    kind, name, detail, *paths = sys.argv[1:]
    if kind == "file":
        print(milliseconds(file_to_file, name, json.loads(detail), *paths))
    else:
        time_protos(name, int(detail), paths)
