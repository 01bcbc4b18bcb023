"""Cuts and rewrites ONNX and TensorFlow models."""

from ._core import VERSION

__version__ = VERSION
