"""Makes many subjects from each of an artist's meshes."""

from functools import cached_property

import numpy as np

from ..geometry import Floats, dot, face_cross, length, sum_rows, unit, vertex_parts
from ..limits import MIN_VERTICES
from ..triangles import Triangles
from .subject import Subject
from .tidy import decimated, flip_flat_to_delaunay, outer_surface, weld

FINEST_DETAIL = 0.012  # A cloud shows nothing smaller, in a mesh that spans -1 to 1.
SMOOTH = 0.8  # The cosine between a face's normal and its vertex's, above which it is rounded
BULGE = 0.6
# A triangle cut into nine: the barycentric weights of its ten points, and their faces.
LATTICE = np.array([[3 - i - j, i, j] for j in range(4) for i in range(4 - j)]) / 3
NINTHS = np.array([0, 1, 4, 1, 2, 5, 2, 3, 6, 4, 5, 7, 5, 6, 8, 7, 8, 9, 1, 5, 4, 2, 6, 5, 5, 8, 7])


class Original:
    """One of the library's meshes. Its tidy forms are made when they are first wanted."""

    def __init__(self, mesh: Triangles) -> None:
        self.mesh = mesh

    @cached_property
    def whole(self) -> Triangles:
        return _tidied(self.mesh)

    @cached_property
    def outside(self) -> Triangles:
        outer = outer_surface(self.mesh)
        return self.whole if outer is None or outer is self.mesh else _tidied(outer)


def vary(mesh: Triangles, most_vertices: int, rng: np.random.Generator) -> Subject:
    """It has no targets if the mesh cannot be brought within `most_vertices`."""
    count = len(mesh.vertices)
    if count >= MIN_VERTICES and rng.random() < (0.75 if count > most_vertices else 0.12):
        parts = _some_parts(mesh, min(most_vertices, int(rng.integers(count // 3, count + 1))), rng)
        mesh = parts if len(parts.vertices) >= MIN_VERTICES else mesh
    count = len(mesh.vertices)
    if not MIN_VERTICES <= count <= 4 * most_vertices:
        return Subject(mesh, [])
    mesh = Triangles(_deformed(mesh.vertices, rng), mesh.faces)
    targets = [mesh]
    is_wanted = count > most_vertices or (count > 60 and rng.random() < 0.3)
    if is_wanted and mesh.is_manifold():  # Decimating any other crumples it.
        fewer = min(count * rng.uniform(0.3, 0.7), 0.95 * most_vertices)
        targets.insert(0, decimated(mesh, int(fewer)))
    targets = [t for t in targets if MIN_VERTICES <= len(t.vertices) <= most_vertices]
    return Subject(_rounded(mesh) if rng.random() < 0.12 else mesh, targets)


def vertex_normals(mesh: Triangles) -> Floats:
    crosses = face_cross(*mesh)
    weighted = crosses / np.sqrt(length(crosses) + 1e-12)[:, None]
    return unit(sum_rows(np.repeat(weighted, 3, axis=0), mesh.faces.ravel(), len(mesh.vertices)))


def _tidied(mesh: Triangles) -> Triangles:
    return flip_flat_to_delaunay(weld(mesh, FINEST_DETAIL))


def _some_parts(mesh: Triangles, most_vertices: int, rng: np.random.Generator) -> Triangles:
    """The connected parts nearest to a random one."""
    part = vertex_parts(mesh.faces, len(mesh.vertices))
    sizes = np.bincount(part)
    centres = sum_rows(mesh.vertices, part, len(sizes)) / sizes[:, None]
    order = np.argsort(length(centres - centres[rng.choice(part)]))
    kept = order[np.cumsum(sizes[order]) <= most_vertices]
    faces = mesh.faces[np.isin(part[mesh.faces[:, 0]], kept)]
    return Triangles(mesh.vertices, faces).with_used_vertices()


def _deformed(vertices: Floats, rng: np.random.Generator) -> Floats:
    if rng.random() < 0.7:
        vertices = vertices * np.exp(rng.normal(0, 0.2, 3))
    if rng.random() < 0.2:
        size = np.ptp(vertices, axis=0).max()
        waves = np.sin(vertices @ rng.normal(0, 2 / size, (3, 4)) + rng.uniform(0, 2 * np.pi, 4))
        vertices = vertices + waves @ rng.normal(0, 0.03 * size, (4, 3))
    return vertices


def _rounded(mesh: Triangles) -> Triangles:
    """The smooth thing that a low-poly mesh depicts: faces bulge between their vertex normals."""
    corners, normals = mesh.vertices[mesh.faces], vertex_normals(mesh)[mesh.faces]
    flat = unit(face_cross(*mesh))[:, None]
    normals = np.where(dot(normals, flat)[..., None] > SMOOTH, normals, flat)
    points = LATTICE @ corners
    lift = dot(corners, normals)[:, None] - points @ normals.transpose(0, 2, 1)
    points += BULGE * (LATTICE * lift) @ normals
    faces = NINTHS + len(LATTICE) * np.arange(len(corners))[:, None]
    return Triangles(points.reshape(-1, 3), faces.reshape(-1, 3))
