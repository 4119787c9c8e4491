"""Merges the records of every rank into one report."""

import time
from collections import Counter
from pathlib import Path
from typing import Any

from .records import Record, load_records, save_json

REPORT = "meshflow-report.json"
STATUSES = ("done", "skipped", "failed", "pending")
LARGEST_SHARE = 0.05  # Of the time; the report of a huge batch is written less often.


class Report:
    def __init__(
        self, heading: dict[str, Any], inputs: list[str], output: Path, scratch: Path
    ) -> None:
        self.path = output / REPORT
        self._heading, self._inputs, self._scratch = heading, inputs, scratch
        self._due = 0.0

    def refresh(self) -> None:
        if (start := time.monotonic()) >= self._due:
            self.write()
            self._due = start + (time.monotonic() - start) / LARGEST_SHARE

    def write(self) -> dict[str, int]:
        """Looks again afterwards, in case it has replaced another rank's newer report."""
        written, files = None, self._files()
        while True:
            found = Counter(file["status"] for file in files)
            counts = {status: found[status] for status in STATUSES}
            if files == written:
                return counts
            summary = {"format_version": 1, "complete": not counts["pending"], "counts": counts}
            save_json(summary | self._heading | {"files": files}, self.path, self._scratch)
            written, files = files, self._files()

    def _files(self) -> list[dict[str, Any]]:
        records = load_records(self.path.parent)
        return [_entry(records.get(name) or Record(name, "")) for name in self._inputs]


def _entry(record: Record) -> dict[str, Any]:
    entry = {"input": record.input, "status": record.status, "error": record.error}
    if record.status in ("done", "skipped"):
        return entry | {"outputs": record.outputs} | record.figures
    return entry | {"outputs": [], "meshes": [], "warnings": []}
