import os

import pytest

pytest.register_assert_rewrite("oracle")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
