"""`meshflow generate` for a folder."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..batch.extras import Extras
from ..batch.figures import summarise
from ..batch.ranks import Rank
from ..batch.recipe import Recipe
from ..batch.records import Record
from ..batch.run import Batch
from ..errors import MeshFlowError
from ..files.read import is_picture
from ..files.write import ENCODERS
from .consent import require_dino
from .display import ProgressDisplay, say
from .options import print_notice

if TYPE_CHECKING:
    from ..pipeline import Engine


def generate_folder(
    folder: Path, output: Path, recipe: Recipe, extras: Extras, load: Callable[[Rank], "Engine"]
) -> None:
    if not output.is_dir() and (output.exists() or output.suffix.lower() in ENCODERS):
        raise MeshFlowError(
            "The input is a folder, so the output must be one too. --format picks the file type."
        )
    rank = Rank.from_environment()
    batch = Batch(folder, output, recipe, extras, rank)
    has_pictures = any(is_picture(Path(record.input)) for record in batch.pending)
    if has_pictures and recipe.dino is None and rank.count == 1:
        with suppress(MeshFlowError):  # Each picture then fails with advice, and the rest go on.
            require_dino()
    engine = load(rank) if batch.pending else None
    with batch.opened():
        if engine is not None:
            print_notice(engine.card)
            _run(batch, engine)

    counts = Counter(record.status for record in batch.share)
    who = f"Rank {rank.number}: " if rank.count > 1 else ""
    say(
        f"{who}{counts['done']} done, {counts['skipped']} skipped, {counts['failed']} failed. "
        f"Report: {output / batch.report.path.name}"
    )
    rank.wait_for_others()
    if counts["failed"]:
        raise MeshFlowError(f"{who}{counts['failed']} of {len(batch.share)} files failed.")


def _run(batch: Batch, engine: "Engine") -> None:
    finished, total = 0, len(batch.pending)
    with ProgressDisplay() as display:

        def progress(done: float, stage: str) -> None:
            if display.is_live:  # A log has a line for each file instead.
                display((finished + done) / total, f"{finished + 1}/{total} {stage}")

        def tell(record: Record) -> None:
            nonlocal finished
            finished += 1
            display.clear()
            if record.error is not None:
                say(f"meshflow: failed: {record.input}: {record.error}", is_result=False)
                return
            for warning in record.figures["warnings"]:
                say(f"meshflow: warning: {record.input}: {warning}", is_result=False)
            say(summarise(record.figures))

        batch.run(engine, progress, tell)
