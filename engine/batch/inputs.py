"""Decides which of a folder's files are inputs."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..files.beside import places
from ..files.read import READERS, is_picture
from ..files.side_files import side_names
from ..files.text_cloud import has_rows
from .records import STATE, load_record, load_records, record_path
from .report import REPORT

TEXTURE_FOLDERS = ("textures", "texture", "tex")


@dataclass
class Listing:
    """Names are relative to the input folder, with forward slashes."""

    inputs: list[str] = field(default_factory=list)
    ignored: dict[str, str] = field(default_factory=dict)  # With the reason for each


def list_inputs(folder: Path, output: Path, reference: Path | None) -> Listing:
    """The folders are absolute, without links. `reference` is a picture that guides the model."""
    files, earlier_outputs = _walk(folder)
    # Read after the walk: a record is saved before its files, so another rank's are all known.
    made = {
        path for place in {*earlier_outputs, output} for path in _made_in(place, folder, output)
    }
    files = [path for path in files if path not in made and path.name != REPORT]
    textures = _textures(files) if any(map(is_picture, files)) else set()
    listing = Listing()
    for path in files:
        name = path.relative_to(folder)
        if folder in output.parents and output in path.parents:
            listing.ignored[name.as_posix()] = "in the output folder"
        elif reason := _reason_to_ignore(path, name, textures, reference):
            listing.ignored[name.as_posix()] = reason
        else:
            listing.inputs.append(name.as_posix())
    listing.inputs.sort()
    return listing


def _walk(folder: Path) -> tuple[list[Path], list[Path]]:
    """What is not hidden, and the folders that batches have written to."""
    files: list[Path] = []
    outputs = []

    def cannot_list(error: OSError) -> None:
        if Path(error.filename) == folder:
            raise error
        files.append(Path(error.filename))  # It becomes an input, and fails.

    for top, folders, names in os.walk(folder, onerror=cannot_list):
        here = Path(top)
        if STATE in folders:
            outputs.append(here)
        folders[:] = [name for name in folders if name[0] != "."]
        files += [here / name for name in names if name[0] != "."]
        files += [here / name for name in folders if (here / name).is_symlink()]
    return files, outputs


def _made_in(place: Path, folder: Path, output: Path) -> Iterator[Path]:
    """The files that a batch wrote to `place`. One that has been edited since is the user's."""
    is_only_output = place == output and folder in output.parents
    for record in load_records(place).values():
        is_beside_input = record.input not in record.written and (place / record.input).exists()
        if place == folder != output and not is_beside_input:
            continue  # Another batch's results are this one's inputs.
        for name in record.written:
            # The record is read again, in case another rank has just replaced the file.
            if (
                is_only_output
                or record.wrote(place, name)
                or (load_record(record_path(place, record.input)) or record).wrote(place, name)
            ):
                yield place / name


def _textures(files: list[Path]) -> set[str]:
    """Also those that a model names outside its own folder, though it is read without them."""
    found: set[str] = set()
    for path in files:
        if path.suffix.lower() != ".obj" and os.path.isfile(path):  # noqa: PTH113 (never raises)
            for start, name in side_names(path):
                named = os.path.normpath(start / name.replace("\\", "/"))
                found.update(str(place).casefold() for place in (named, *places(start, name)))
    return found


def _reason_to_ignore(path: Path, name: Path, textures: set[str], reference: Path | None) -> str:
    with suppress(OSError):  # What cannot be opened is an input, and fails with the reason.
        if path.is_dir():
            return "a link to a folder" if path.is_symlink() else ""
        if not is_picture(path) and path.suffix.lower() not in READERS:
            return "not a type of input"
        if path.exists() and not path.is_file():
            return "not a plain file"
        if is_picture(path):
            if reference is not None and path.samefile(reference):
                return "the reference image"
            folders = [part.lower() for part in name.parent.parts]
            if str(path).casefold() in textures or any(
                part in TEXTURE_FOLDERS or part.endswith(".fbm") for part in folders
            ):
                return "a model's texture"
        if path.suffix.lower() == ".txt" and not has_rows(path):
            return "text without rows of numbers"
    return ""
