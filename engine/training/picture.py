"""Draws meshes with their edges on one sheet, to show how training is going."""

import io
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from scipy.spatial.transform import Rotation

from ..files.write import write_atomically
from ..geometry import Floats, face_normals, length
from ..triangles import Triangles
from .raster import nearest_fragments, rasterise

PIXELS = 640  # Halved at the end, which smooths the edges.
VIEW = Rotation.from_euler("zx", [-32, 115], degrees=True).as_matrix()
FRONT, BACK, PAPER = (205, 215, 230), (240, 105, 95), (255, 255, 255)


def write_sheet(path: Path, columns: list[list[Triangles]]) -> None:
    """A column's meshes are all framed like its first."""
    tiles = [np.vstack([_draw(mesh, column[0].vertices) for mesh in column]) for column in columns]
    png = io.BytesIO()
    Image.fromarray(np.hstack(tiles)).reduce(2).save(png, "PNG")
    write_atomically(path, png.getvalue())


def _draw(mesh: Triangles, framed: Floats) -> NDArray[np.uint8]:
    centre = (framed.min(axis=0) + framed.max(axis=0)) / 2
    scale = 0.48 * PIXELS / length(framed - centre).max()
    places = (mesh.vertices - centre) @ VIEW.T * scale + PIXELS / 2
    corners = torch.from_numpy(places[mesh.faces]).nan_to_num()
    fragments = rasterise(corners, torch.zeros(len(corners), dtype=torch.long), PIXELS)
    pixel, face, _ = nearest_fragments(fragments, PIXELS**2)
    shown = np.full((PIXELS, PIXELS), -1)
    shown.flat[pixel.numpy()] = face.numpy()

    normals = face_normals(places, mesh.faces)
    light = 0.45 + 0.55 * np.abs(normals @ np.array([0.36, 0.48, 0.8]))
    colours = np.where(normals[:, 2:] < 0, FRONT, BACK) * light[:, None]
    image = np.vstack([colours, PAPER]).astype(np.uint8)[shown]
    image[(shown != np.roll(shown, 1, 0)) | (shown != np.roll(shown, 1, 1))] //= 4
    return image
