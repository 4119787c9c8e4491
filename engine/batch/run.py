"""Runs one rank's share of a batch."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import MeshFlowError, explain
from .extras import Extras, Made
from .figures import figures_of
from .inputs import list_inputs
from .meshers import Outcome, Task
from .names import assign_names
from .ranks import Rank
from .recipe import Recipe
from .records import STATE, Record, load_records, save_record
from .report import Report
from .sources import Stamps, sources_of
from .stamps import stamp


class Batch:
    """Making one plans it, and writes nothing."""

    def __init__(
        self, folder: Path, output: Path, recipe: Recipe, extras: Extras, rank: Rank
    ) -> None:
        self.folder, self.output = folder.resolve(), output.resolve()
        self._recipe, self._extras, self._rank = recipe, extras, rank
        self._digest = recipe.digest(extras)
        self._endings = [*recipe.mesh_endings, *extras.endings]
        self._scratch = self.output / STATE / f"rank-{rank.number}"

        listing = list_inputs(self.folder, self.output, recipe.image)
        if not listing.inputs:
            raise MeshFlowError(f"The folder {str(folder)!r} has no clouds, meshes or pictures.")
        records = load_records(self.output)
        protected = [self.folder / name for name in (*listing.inputs, *listing.ignored)]
        protected += [recipe.image.resolve()] if recipe.image else []
        names = assign_names(listing.inputs, self._endings, records, self.output, protected)
        self.share = []
        for source in listing.inputs[rank.number :: rank.count]:
            record = records.get(source) or Record(source, "")
            record.name, record.error = names[source], None
            record.status = "skipped" if self._is_finished(record) else "pending"
            self.share.append(record)
        self.pending = [record for record in self.share if record.status == "pending"]
        self.tasks = [Task(self.folder / r.input, Path(r.name).name) for r in self.pending]
        heading = {
            "input": str(self.folder),
            "settings": recipe.describe(extras),
            "ignored": dict(sorted(listing.ignored.items())),
        }
        self.report = Report(heading, listing.inputs, self.output, self._scratch)

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Clears what a killed run left, and keeps the report true however this one ends."""
        for path in self._scratch.parent.glob("rank-*"):
            number = path.name.removeprefix("rank-")
            if path == self._scratch or (number.isdecimal() and int(number) >= self._rank.count):
                shutil.rmtree(path, ignore_errors=True)
        self._scratch.mkdir(parents=True, exist_ok=True)
        try:
            for record in self.share:
                self._save(record)
            self.report.refresh()
            yield
        finally:
            try:
                self.report.write()
            finally:
                shutil.rmtree(self._scratch, ignore_errors=True)

    def run(self, outcomes: Iterable[Outcome], tell: Callable[[Record], None]) -> None:
        """Stores the outcome of each of the `tasks`."""
        for record, outcome in zip(self.pending, outcomes, strict=True):
            try:
                self._store(record, *outcome())
                record.status = "done"
            except Exception as error:  # Whatever is wrong with one input, the rest go on.
                record.status, record.error = "failed", explain(error)
            self._save(record)
            self.report.refresh()
            tell(record)

    def _is_finished(self, record: Record) -> bool:
        if record.recipe != self._digest or record.outputs != self._outputs(record):
            return False
        sources = sources_of(self.folder / record.input)
        return (
            sources.keys() == record.sources.keys()
            and all(record.sources[name].matches(path) for name, path in sources.items())
            and all(
                name in record.written and record.written[name][-1].matches(self.output / name)
                for name in record.outputs
            )
        )

    def _outputs(self, record: Record) -> list[str]:
        return [record.name + ending for ending in self._endings]

    def _store(self, record: Record, made: Made, stamps: Stamps) -> None:
        name, outputs = Path(record.name).name, self._outputs(record)
        with TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as stage:
            self._recipe.write(made, name, self._extras, Path(stage))
            staged = {output: Path(stage, Path(output).name) for output in outputs}
            # Recorded before they are moved, so that no kill leaves one that is not known as ours.
            for output, path in staged.items():
                versions = record.written.get(output, [])
                kept = [old for old in versions if old.matches(self.output / output)][-1:]
                record.written[output] = [*kept, stamp(path)]
            record.recipe, record.sources, record.outputs = self._digest, stamps, outputs
            record.figures = figures_of(made, outputs)
            self._save(record)
            (self.output / record.name).parent.mkdir(parents=True, exist_ok=True)
            for output, path in staged.items():
                path.replace(self.output / output)

    def _save(self, record: Record) -> None:
        save_record(record, self.output, self._scratch)
