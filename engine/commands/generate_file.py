"""`meshflow generate` for one file."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from ..batch.extras import Extras
from ..batch.figures import figures_of, summarise
from ..batch.recipe import Recipe, write_extras
from ..files.beside import find
from ..files.read import is_picture, read_shape
from ..files.side_files import side_names
from ..files.write import check_destination, write_atomically
from .consent import require_dino
from .display import ProgressDisplay, say
from .options import print_notice, refuse_to_replace

if TYPE_CHECKING:
    from ..pipeline import Engine


def generate_file(
    path: Path, output: Path, recipe: Recipe, extras: Extras, load: Callable[[], "Engine"]
) -> None:
    check_destination(output)
    files = [output.with_name(output.stem + ending) for ending in recipe.mesh_endings]
    extra_files = [output.with_name(output.stem + ending) for ending in extras.endings]
    with ProgressDisplay() as progress:
        progress(0, "Reading")
        source = read_shape(path)
    inputs = [path, recipe.image, *(find(start, name) for start, name in side_names(path))]
    for used in filter(None, inputs):
        for file in files + extra_files:
            refuse_to_replace(used, file)
    if is_picture(path) and recipe.dino is None:
        require_dino()
    with ProgressDisplay() as progress:
        progress(0, "Loading the model")
        engine = load()
        made = recipe.make(engine, path, source, output.stem, progress)
    for mesh, file in zip(made.meshes, files, strict=True):
        mesh.save(file)
    if extra_files:
        with TemporaryDirectory(ignore_cleanup_errors=True) as stage:
            write_extras(made, output.stem, extras, Path(stage))
            for file in extra_files:
                write_atomically(file, Path(stage, file.name).read_bytes())
    print_notice(engine.card)
    figures = figures_of(made, list(map(str, files)), engine.device)
    for warning in figures["warnings"]:
        say(f"meshflow: warning: {warning}", is_result=False)
    say(summarise(figures))
