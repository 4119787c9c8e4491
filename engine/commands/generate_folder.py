"""`meshflow generate` for a folder."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

from ..batch.extras import Extras
from ..batch.figures import summarise
from ..batch.loader import Loader
from ..batch.meshers import start_meshing
from ..batch.records import Record
from ..batch.run import Batch
from ..errors import MeshFlowError
from ..files.read import is_picture
from ..files.write import ENCODERS
from .consent import require_dino
from .display import ProgressDisplay, say
from .options import print_notice


def generate_folder(
    folder: Path, output: Path, loader: Loader, extras: Extras, jobs: int | None
) -> None:
    if not output.is_dir() and (output.exists() or output.suffix.lower() in ENCODERS):
        raise MeshFlowError(
            "The input is a folder, so the output must be one too. --format picks the file type."
        )
    recipe, rank = loader.recipe, loader.rank
    batch = Batch(folder, output, recipe, extras, rank)
    has_pictures = any(is_picture(task.path) for task in batch.tasks)
    if has_pictures and recipe.dino is None and rank.count == 1:
        with suppress(MeshFlowError):  # Each picture then fails with advice, and the rest go on.
            require_dino()
    if batch.tasks:
        _run(batch, loader, jobs)
    else:
        with batch.opened():  # Only brings the report up to date.
            pass

    counts = Counter(record.status for record in batch.share)
    who = f"Rank {rank.number}: " if rank.count > 1 else ""
    say(
        f"{who}{counts['done']} done, {counts['skipped']} skipped, {counts['failed']} failed. "
        f"Report: {output / batch.report.path.name}"
    )
    rank.wait_for_others()
    if counts["failed"]:
        raise MeshFlowError(f"{who}{counts['failed']} of {len(batch.share)} files failed.")


def _run(batch: Batch, loader: Loader, jobs: int | None) -> None:
    finished, total, display = 0, len(batch.tasks), ProgressDisplay()

    def progress(done: float, stage: str) -> None:
        if display.is_live and finished < total:  # A log has a line for each file instead.
            display((finished + done) / total, f"{finished + 1}/{total} {stage}")

    def tell(record: Record) -> None:
        nonlocal finished
        finished += 1
        display.clear()
        _say_outcome(record)
        progress(0, "Meshing")

    with display, start_meshing(batch.tasks, loader, jobs, progress) as mesher, batch.opened():
        print_notice(mesher.card)
        progress(0, "Meshing")
        batch.run(mesher.outcomes, tell)


def _say_outcome(record: Record) -> None:
    if record.error is not None:
        say(f"meshflow: failed: {record.input}: {record.error}", is_result=False)
        return
    for warning in record.figures["warnings"]:
        say(f"meshflow: warning: {record.input}: {warning}", is_result=False)
    say(summarise(record.figures))
