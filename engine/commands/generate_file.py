"""`meshflow generate` for one file."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ..batch.extras import Extras
from ..batch.figures import figures_of, summarise
from ..batch.loader import Loader
from ..batch.recipe import write_extras
from ..batch.sources import sources_of
from ..files.read import is_picture, read_shape
from ..files.write import check_destination, write_atomically
from .consent import require_dino
from .display import ProgressDisplay, say
from .options import print_notice, refuse_to_replace


def generate_file(path: Path, output: Path, loader: Loader, extras: Extras) -> None:
    recipe = loader.recipe
    check_destination(output)
    files = [output.with_name(output.stem + ending) for ending in recipe.mesh_endings]
    extra_files = [output.with_name(output.stem + ending) for ending in extras.endings]
    with ProgressDisplay() as progress:
        progress(0, "Reading")
        source = read_shape(path)
    for used in filter(None, [recipe.image, *sources_of(path).values()]):
        for file in files + extra_files:
            refuse_to_replace(used, file)
    if is_picture(path) and recipe.dino is None:
        require_dino()
    with ProgressDisplay() as progress:
        progress(0, "Loading the model")
        engine = loader.load()
        made = recipe.make(engine, path, source, output.stem, progress)
    for mesh, file in zip(made.meshes, files, strict=True):
        mesh.save(file)
    if extra_files:
        with TemporaryDirectory(ignore_cleanup_errors=True) as stage:
            write_extras(made, output.stem, extras, Path(stage))
            for file in extra_files:
                write_atomically(file, Path(stage, file.name).read_bytes())
    print_notice(engine.card)
    figures = figures_of(made, list(map(str, files)))
    for warning in figures["warnings"]:
        say(f"meshflow: warning: {warning}", is_result=False)
    say(summarise(figures))
