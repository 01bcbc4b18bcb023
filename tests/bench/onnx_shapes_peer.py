"""Prints the best CPU milliseconds of onnx's shape inference on each model.

Usage: onnx_shapes_peer.py REPEATS MODEL... It goes from bytes to bytes, the least that the package offers.
"""

import sys
import time
from pathlib import Path

from onnx.onnx_cpp2py_export import shape_inference


def main() -> None:
    repeats, *sources = sys.argv[1:]
    for source in sources:
        model, times = Path(source).read_bytes(), []
        for _ in range(int(repeats)):
            start = time.process_time()
            shape_inference.infer_shapes(model, check_type=False, strict_mode=False, data_prop=True)
            times.append(1e3 * (time.process_time() - start))
        print(min(times))


if __name__ == "__main__":
    main()
