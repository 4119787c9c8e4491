"""Failures of pip, the disk and imports, in an artist's words."""

import errno
import re
import sys
import traceback
from importlib.util import find_spec
from pathlib import Path

from ...engine.errors import first_line
from . import requirements

OFFLINE = (
    "Online access is off. Turn on Allow Online Access in Preferences > System, "
    "or start Blender with --online-mode."
)
DISK_FULL = r"No space left|not enough space|quota exceeded"
CONFLICT = r"ResolutionImpossible|conflicting dependencies"
# The first pattern that matches pip's output gives the advice.
DOWNLOAD_FAILURES = {
    r"CERTIFICATE_VERIFY_FAILED|SSLCertVerificationError": (
        "The download server's certificate was refused. Check the computer's date, and whether a "
        "proxy or antivirus program inspects connections."
    ),
    r"ProxyError": "The proxy did not let the download through. Check your proxy settings.",
    r"DO NOT MATCH THE HASHES|Wheel .* is invalid|BadZipFile|IncompleteRead|incomplete-download": (
        "A library arrived damaged or incomplete. Try again."
    ),
    r"Retrying \(|ConnectionError|timed out|Connection broken|Max retries|HTTP error": (
        "The download failed. Check your internet connection, and try again."
    ),
}
IMPORT_FAILURES = {
    r"WinError 1455|paging file|MemoryError|annot allocate memory|failed to map segment": (
        "There is not enough memory to load PyTorch. Close other programs and restart Blender."
    ),
    r"WinError (126|1114)\b|DLL load failed": (
        "Windows could not load PyTorch. Install the latest Microsoft Visual C++ Redistributable "
        "and restart Blender. If that does not help, disable other add-ons that use AI."
    ),
    r"GLIBC(XX)?_[\d.]+' not found|built for macOS .* newer": (
        "This operating system is too old for PyTorch, and needs an update."
    ),
    r"lib(cu|nv|nccl)\w*\.so": (
        "PyTorch's NVIDIA libraries did not load. Reinstall the libraries, or choose CPU."
    ),
}


def for_disk(error: OSError, folder: Path) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return _disk_is_full(folder)
    return f"The libraries cannot be put in {str(folder)!r}: {first_line(error)}."


def for_pip(output: str, folder: Path, wheels: Path | None) -> str:
    if re.search(DISK_FULL, output):
        return _disk_is_full(folder)
    if wheels and (damaged := re.search(r"Wheel '(.*?)' .* is invalid", output)):
        return f"The wheel of {damaged[1]} in {str(wheels)!r} is damaged. Copy it there again."
    if known := _match(DOWNLOAD_FAILURES, output):
        return known
    if absent := re.search(r"No matching distribution found for ([\w.-]+)", output):
        if wheels:
            return f"{str(wheels)!r} has no wheel of {absent[1]} that suits this Blender."
        return f"The download server is down, or has no {absent[1]} for this computer and Blender."
    if re.search(CONFLICT, output):
        return "No versions of the libraries were found that suit this Blender's NumPy."
    return f"The libraries could not be fetched ({last_line(output)})."


def for_import(error: BaseException | str, otherwise: str) -> str:
    """`error` may be the output of a process that failed."""
    complaint = last_line(error) if isinstance(error, str) else first_line(error)
    known = _match(IMPORT_FAILURES, error if isinstance(error, str) else repr(error) + str(error))
    return (
        f"{known} ({complaint})" if known else f"A library did not load ({complaint}). {otherwise}"
    )


def for_lost_file(name: str) -> str:
    return f"The file {name} is lost or changed. An antivirus program or a clean-up can do that."


def foreign_library(error: BaseException, site: Path) -> str | None:
    """Advice if the library that failed is someone else's copy, which no repair of ours helps."""
    files = [Path(frame.filename) for frame in traceback.extract_tb(error.__traceback__)]
    files.append(Path(getattr(error, "path", None) or ""))
    for module in map(requirements.module_name, requirements.wanted()):
        spec = sys.modules[module].__spec__ if sys.modules.get(module) else find_spec(module)
        if spec is None or spec.origin is None or Path(spec.origin).is_relative_to(site):
            continue
        folder = Path(spec.origin).parent
        if any(file.is_relative_to(folder) for file in files):
            return (
                f"Another copy of {module}, in {str(folder)!r}, does not work with MeshFlow "
                f"({first_line(error)}). Disable the add-on that brought it, and restart Blender."
            )
    return None


def last_line(output: str) -> str:
    return (output.strip() or "it stopped without a message").splitlines()[-1][:200]


def _match(failures: dict[str, str], text: str) -> str | None:
    return next((words for pattern, words in failures.items() if re.search(pattern, text)), None)


def _disk_is_full(folder: Path) -> str:
    return f"The disk that holds {str(folder)!r} is full. Make room, and try again."
