"""Writes input files from a seed. Neither the model nor the engine was fitted to these shapes."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from trimesh import Trimesh

    from meshflow_addon.engine.geometry import Floats

SCAN_POINTS = 16_384
SCAN_BUDGETS = 100, 600  # About the range of artists' models
NOISE, STRAYS = 0.002, 0.001  # Shares of the size, and of the points
RIPPLE = 0.008  # Gives a shape use for its whole budget
BLOCK = 1_000_000


def shape(seed: int, level: int = 6) -> "Trimesh":
    """Rippled boxes and ellipsoids about one centre, symmetric in X: 20 * 4**level triangles."""
    import trimesh

    rng, ball = np.random.default_rng(seed), trimesh.creation.icosphere(level)
    rays = np.column_stack([np.abs(ball.vertices[:, 0]), ball.vertices[:, 1:]])
    reach = np.zeros(len(rays))
    for norm in (np.inf, 2, rng.choice([np.inf, 2, 4])):
        axes = np.linalg.qr(rng.normal(size=(3, 3)))[0] / rng.uniform(0.35, 1, 3)
        reach = np.maximum(reach, 1 / np.linalg.norm(rays @ axes, norm, axis=1))
    reach *= 1 + RIPPLE * np.sin(rays @ rng.normal(0, 9, (3, 12)) + np.arange(12)).sum(axis=1)
    return trimesh.Trimesh(ball.vertices * reach[:, None], ball.faces, process=False)


def write_scan(path: Path, points: int, seed: int) -> None:
    """Noisy points with a few strays, and no normals."""
    mesh, rng = shape(seed), np.random.default_rng(seed)
    cloud = _points(mesh, points, rng)
    cloud += NOISE * mesh.extents.max() * rng.standard_normal(cloud.shape, np.float32)
    strays = int(STRAYS * points)
    low, high = mesh.bounds
    cloud[rng.integers(points, size=strays)] = rng.uniform(low, high, (strays, 3))
    _write_points(path, cloud)


def write_detailed_cloud(path: Path, points: int, seed: int) -> None:
    """Exact points, whose detail no noise hides."""
    _write_points(path, _points(shape(seed, 7), points, np.random.default_rng(seed)))


def write_dense(path: Path, level: int, seed: int) -> None:
    shape(seed, level).export(path)


def write_picture(path: Path, side: int, seed: int) -> None:
    """A shaded cut-out."""
    from PIL import Image, ImageDraw

    mesh, image = shape(seed), Image.new("RGBA", (side, side))
    view = np.array([[0.8, 0.6, 0], [0.18, -0.24, -0.954], [0.572, -0.763, 0.3]])
    corners, normals = mesh.triangles @ view.T, mesh.face_normals @ view.T
    corners = side * (0.5 + 0.45 * corners / np.abs(corners).max())
    light, pen = 0.6 + 0.4 * normals @ [-0.4, -0.6, 0.69], ImageDraw.Draw(image)
    for face in np.argsort(corners[..., 2].sum(axis=1)):
        colour = tuple(int(light[face] * level) for level in (230, 160, 90))
        pen.polygon(corners[face, :, :2].ravel().tolist(), colour)
    image.save(path)


def write_scans(folder: Path, count: int, seed: int) -> None:
    folder.mkdir(parents=True)
    for number in range(count):
        write_scan(folder / f"{number:03}.ply", SCAN_POINTS, seed + number)


def write_scan_set(folder: Path, count: int, seed: int) -> None:
    write_scans(folder / "clouds", count, seed)
    budgets = np.geomspace(*SCAN_BUDGETS, count).round().astype(int).tolist()
    _write_truth(folder, [(shape(seed + n), budget) for n, budget in enumerate(budgets)])


def write_dense_set(folder: Path, count: int, seed: int) -> None:
    meshes = [shape(seed + number, 5 + number % 3) for number in range(count)]
    _write_truth(folder, [(mesh, 500) for mesh in meshes])


def _write_truth(folder: Path, models: list[tuple["Trimesh", int]]) -> None:
    (folder / "truth").mkdir(parents=True)
    with (folder / "budgets.tsv").open("w") as budgets:
        for number, (mesh, budget) in enumerate(models):
            mesh.export(folder / "truth" / f"{number:03}.ply")
            print(f"{number:03}\t{budget}", file=budgets)


def _points(mesh: "Trimesh", count: int, rng: np.random.Generator) -> "Floats":
    from meshflow_addon.engine.triangles import Triangles

    surface = Triangles(np.asarray(mesh.vertices), np.asarray(mesh.faces))
    sizes = np.diff([*range(0, count, BLOCK), count]).tolist()
    return np.vstack([surface.sample(size, rng).astype("<f4") for size in sizes])


def _write_points(path: Path, points: "Floats") -> None:
    import trimesh

    trimesh.PointCloud(points).export(path)
