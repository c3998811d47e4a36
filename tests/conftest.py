import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def corpus():
    folder = os.environ.get("TRACEKIT_CORPUS")
    if not folder:
        pytest.skip("TRACEKIT_CORPUS does not name the folder of real traces")
    return Path(folder).resolve()
