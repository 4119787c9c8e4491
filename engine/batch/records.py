"""What a batch remembers: one file for each input, so that ranks never write to the same one."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from .stamps import Stamp

STATE = ".meshflow"  # In the output folder


@dataclass
class Record:
    input: str  # Relative to the input folder, with forward slashes
    name: str  # Relative to the output folder, without an ending
    status: str = "pending"  # Then done, skipped or failed
    error: str | None = None
    recipe: str = ""  # A digest of the settings that made `outputs`
    sources: dict[str, Stamp] = field(default_factory=dict)  # The input and its side files
    outputs: list[str] = field(default_factory=list)
    written: dict[str, list[Stamp]] = field(default_factory=dict)  # Those of earlier runs too
    figures: dict[str, Any] = field(default_factory=dict)

    def wrote(self, output: Path, name: str) -> bool:
        """Whether the file is still as a batch left it."""
        return any(version.matches(output / name) for version in self.written.get(name, ()))


def record_path(output: Path, input_name: str) -> Path:
    return output / STATE / f"{hashlib.sha256(os.fsencode(input_name)).hexdigest()[:32]}.json"


def save_record(record: Record, output: Path, scratch: Path) -> None:
    save_json(asdict(record), record_path(output, record.input), scratch)


def save_json(content: object, path: Path, scratch: Path) -> None:
    """Goes through `scratch`, which the next run clears, so that a kill leaves no litter."""
    (scratch / path.name).write_text(json.dumps(content, indent=1, allow_nan=False) + "\n")
    (scratch / path.name).replace(path)


def load_records(output: Path) -> dict[str, Record]:
    """By input."""
    records = (load_record(path) for path in sorted((output / STATE).glob("*.json")))
    return {record.input: record for record in records if record}


def load_record(path: Path) -> Record | None:
    """A damaged one is forgotten, and its input is done again."""
    with suppress(OSError, ValueError, TypeError, AttributeError, RecursionError):
        record = Record(**json.loads(path.read_bytes()))
        record.sources = {name: Stamp(*values) for name, values in record.sources.items()}
        record.written = {
            name: [Stamp(*values) for values in versions]
            for name, versions in record.written.items()
        }
        if path == record_path(path.parent.parent, record.input) and _stays_inside(record.name):
            return record
    return None


def _stays_inside(name: str) -> bool:
    path = (PureWindowsPath if os.name == "nt" else PurePosixPath)(name)
    return bool(path.name) and not path.anchor and ".." not in path.parts
