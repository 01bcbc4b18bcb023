"""The main job, through the module that pip has installed. Usage: main_job.py MODEL FOLDER"""

import sys
from importlib.metadata import version

import graft

model = graft.load(sys.argv[1])
model.simplify(dims={"batch": 1}, backend="qnn")
model.split(sys.argv[2], backend="qnn")
assert graft.__version__ == version("graft-graphs")
print("graft", graft.__version__)
