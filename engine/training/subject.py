"""The meshes that training draws its examples from."""

from typing import NamedTuple

from ..triangles import Triangles


class Subject(NamedTuple):
    """A surface, and low-poly meshes that an artist might make of it, from coarse to fine."""

    surface: Triangles
    targets: list[Triangles]
