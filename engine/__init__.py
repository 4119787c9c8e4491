"""MeshFlow's engine: a point cloud or a dense mesh in, a low-poly mesh out. Needs no Blender."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import MeshFlowError

if TYPE_CHECKING:
    from .files.read import read_geometry, read_shape
    from .measure.evaluation import Evaluation, evaluate
    from .mesh import Mesh
    from .picture import Picture
    from .pipeline import Engine
    from .reconstruction import Reconstruction
    from .shape import Shape

__all__ = [
    "Engine",
    "Evaluation",
    "Mesh",
    "MeshFlowError",
    "Picture",
    "Reconstruction",
    "Shape",
    "evaluate",
    "read_geometry",
    "read_shape",
]

# Imported on first use: enabling the add-on and `--help` must not wait for torch, or need it.
_MODULES = {
    "Engine": ".pipeline",
    "Evaluation": ".measure.evaluation",
    "Mesh": ".mesh",
    "Picture": ".picture",
    "Reconstruction": ".reconstruction",
    "Shape": ".shape",
    "evaluate": ".measure.evaluation",
    "read_geometry": ".files.read",
    "read_shape": ".files.read",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
