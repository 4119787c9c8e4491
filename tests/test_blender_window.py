"""The panel, clicked in a real Blender window.

Needs Xvfb, and Blender on the PATH or in MESHFLOW_BLENDER. That Blender must have the engine's
libraries, or the same Python version as the tests, whose libraries it then borrows.
"""

import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from processes import CHECKOUT

BLENDER = os.environ.get("MESHFLOW_BLENDER") or shutil.which("blender")
pytestmark = pytest.mark.skipif(
    not BLENDER, reason="needs a Blender program, on the PATH or in MESHFLOW_BLENDER"
)


@pytest.fixture
def blender(tmp_path):
    """Runs Blender with a clean profile that has this checkout as an extension."""
    extensions = tmp_path / "profile" / "extensions" / "user_default"
    extensions.mkdir(parents=True)
    (extensions / "meshflow").symlink_to(CHECKOUT)
    environment = os.environ | {
        "BLENDER_USER_RESOURCES": str(tmp_path / "profile"),
        "TMPDIR": str(tmp_path),  # Spares the user's own quit.blend
        "TEST_PYTHON": "{}.{}".format(*sys.version_info),
        "TEST_LIBRARIES": sysconfig.get_path("purelib"),
    }
    environment.pop("WAYLAND_DISPLAY", None)

    def run(*command):
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=400
        )

    return run


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs Xvfb and its xvfb-run")
def test_clicking_cancelling_and_interrupting(blender):
    screen = "xvfb-run", "--auto-servernum", "--server-args", "-screen 0 1000x700x24"
    window = "--enable-event-simulate", "--window-geometry", "0", "0", "1000", "700"
    done = blender(*screen, BLENDER, *window, "--python", CHECKOUT / "tests" / "window_scenario.py")
    log = done.stdout + done.stderr
    print(log)
    if "NO LIBRARIES" in log:
        pytest.skip("this Blender lacks the engine's libraries, and has another Python version")
    assert done.returncode == 0
    assert "QUITTING mid-run" in log
    assert "Traceback" not in log
