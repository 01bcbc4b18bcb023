"""What a test does when something that it needs is missing."""

import os
import shutil

import pytest


def missing(reason: str) -> None:
    """Skips the test, or fails it if CI=true."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def need_program(name: str) -> None:
    if not shutil.which(name):
        missing(f"{name} is not installed")
