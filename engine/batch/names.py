"""Gives each input a name for its outputs, which no other file has and which it then keeps."""

import os
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path, PurePosixPath

from .records import Record


def assign_names(
    inputs: Sequence[str],
    endings: Sequence[str],
    records: dict[str, Record],
    output: Path,
    protected: Iterable[Path],
) -> dict[str, str]:
    """`protected` files are the user's, and `records` are those of earlier runs.

    Saving some of the answer as records does not change the rest. So ranks agree on it,
    however late one of them starts.
    """
    # Each path that is spoken for, and by which input. The user's belong to none.
    owners = {
        _key(output / name): record.input for record in records.values() for name in record.written
    }
    for path in protected:
        places = (path, *path.parents, Path(os.path.realpath(path)))
        owners.update(dict.fromkeys(map(_key, places), ""))
    for folder in {PurePosixPath(name).parent for name in inputs}:
        owners.update({_key(output / part): "" for part in (folder, *folder.parents)})
    stems = {_key(output / record.name): record.input for record in records.values()}
    names: dict[str, str] = {}

    def claim(source: str, name: str) -> bool:
        stem, files = _key(output / name), [_key(output / (name + end)) for end in endings]
        if stems.get(stem, source) != source or any(owners.get(f, source) != source for f in files):
            return False
        names[source], stems[stem] = name, source
        owners.update(dict.fromkeys(files, source))
        return True

    for source in inputs:
        if source in records:
            claim(source, records[source].name)
    for source in inputs:
        if source not in names:
            any(claim(source, name) for name in _candidates(PurePosixPath(source)))
    return names


def _candidates(source: PurePosixPath) -> Iterator[str]:
    """scan, scan_ply, scan_ply_2 and so on."""
    yield str(source.parent / source.stem)
    yield (marked := f"{source.parent / source.stem}_{source.suffix[1:].lower()}")
    yield from (f"{marked}_{number}" for number in count(2))


def _key(path: Path) -> str:
    """Equal for names that Windows or macOS would take for the same file."""
    return unicodedata.normalize("NFC", str(path)).casefold()
