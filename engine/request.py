"""What a caller asked for, checked, and the job that it makes of a source."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .attempts import Job
from .errors import MeshFlowError
from .generate.proposal import Hints, Model
from .geometry import vertices_of
from .lifting import Lifter
from .limits import UP_AXES, check_choice, check_mirror, check_recovery, check_request
from .picture import Picture
from .progress import Progress
from .shape import Shape

if TYPE_CHECKING:
    from .files.picture import PictureSource

Source = Shape | Picture | ArrayLike


@dataclass(frozen=True, eq=False)
class Request:
    normals: ArrayLike | None
    seed: int
    close_holes: bool
    quads: bool
    mirror: str | None
    image: "PictureSource | None"
    up: str
    recovery: str

    def __post_init__(self) -> None:
        check_request(None, self.seed)
        check_mirror(self.mirror)
        check_recovery(self.recovery, self.close_holes, self.quads, self.mirror)
        check_choice("up", self.up, UP_AXES)

    def job(self, source: Source, model: Model, lifter: Lifter, progress: Progress) -> Job:
        """It has no budget yet."""
        rng, up, is_solid = np.random.default_rng(self.seed), self.up, bool(self.close_holes)
        if isinstance(source, Picture):
            if self.normals is not None:
                raise MeshFlowError("Normals belong to points, and the source is a picture.")
            progress(0, "Reading the picture")
            shape, up, is_solid = lifter.lift(source, rng), "z", True
        elif not isinstance(source, Shape):
            shape = Shape(source, self.normals)
        else:
            shape = source if self.normals is None else source.with_normals(self.normals)
        hints = _hints(shape, self.image, up)
        return Job(model, shape, None, is_solid, rng, hints, bool(self.quads))


def _hints(source: Shape, image: "PictureSource | None", up: str) -> Hints:
    is_mesh = source.faces is not None and vertices_of(source.faces, len(source.points)).all()
    hints = Hints(up=up, corners=source.points if is_mesh else None)
    if image is None:
        return hints
    from .files.picture import as_picture  # Needs Pillow, which Blender may lack.

    return hints._replace(picture=as_picture(image))
