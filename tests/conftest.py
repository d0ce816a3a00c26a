import contextlib
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Seeded, and with no deadline: the first call of a kernel compiles it.
settings.register_profile(
    "seeded",
    deadline=None,
    derandomize=True,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored, and the tests of it would then hang.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data():
    """The folder of real files with published answers, which is not part of the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder


@pytest.fixture(scope="session")
def has_symlinks(tmp_path_factory):
    """Windows gives symbolic links only to some users, and Wine to none."""
    link = tmp_path_factory.mktemp("links") / "link"
    with contextlib.suppress(OSError):
        link.symlink_to(__file__)
    return link.is_symlink()


@pytest.fixture
def written(tmp_path):
    """Write text or bytes to a file, and give its path."""

    def write(content, name="input.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
