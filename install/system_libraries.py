"""The shared libraries that Blender needs on Linux, even without a display."""

import ctypes
import os
import shutil
import subprocess
import sys

from .environment import SetupError

DEBIAN_PACKAGES = {
    "libGL.so.1": "libgl1",
    "libICE.so.6": "libice6",
    "libSM.so.6": "libsm6",
    "libX11.so.6": "libx11-6",
    "libXfixes.so.3": "libxfixes3",
    "libXi.so.6": "libxi6",
    "libXrender.so.1": "libxrender1",
    "libXxf86vm.so.1": "libxxf86vm1",
    "libgomp.so.1": "libgomp1",
    "libxkbcommon.so.0": "libxkbcommon0",
}


def ensure_system_libraries() -> None:
    """Installs what is missing when that needs no password, and otherwise names it."""
    if sys.platform != "linux":
        return
    missing = [library for library in DEBIAN_PACKAGES if not _loads(library)]
    if not missing:
        return
    packages = [DEBIAN_PACKAGES[library] for library in missing]
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        raise SetupError(
            f"Blender needs these system libraries: {', '.join(missing)}. "
            f"On Debian or Ubuntu, run: sudo apt-get install {' '.join(packages)}"
        )
    print(f"Installing system libraries for Blender: {' '.join(packages)}", flush=True)
    subprocess.run(["apt-get", "update"], check=True)
    subprocess.run(["apt-get", "install", "-y", "--no-install-recommends", *packages], check=True)


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
