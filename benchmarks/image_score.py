"""Scores meshes made from the pictures of image_set.py.

    python benchmarks/image_score.py SET [--inflation] [--head FOLDER] [--sheet sheet.png]

Inflation is given the true silhouette, keeps all its triangles, and is tuned on this same set.
The sheet shows each picture, its mesh from the front, the side and the back, and the true side.
"""

import argparse
import itertools
import time
from pathlib import Path

import numpy as np
from image_inflation import Balloon
from image_measures import Truth, drawn, overlap
from PIL import Image

from meshflow_addon.engine import Engine, MeshFlowError, read_geometry
from meshflow_addon.engine.files.picture import as_picture
from meshflow_addon.engine.geometry import Floats, Mask
from meshflow_addon.engine.triangles import Triangles

THICKNESSES, ROUNDNESSES = (0.6, 0.8, 1.0, 1.25, 1.5), (0.5, 1.0)
TILE, TILES_ACROSS = 128, 15


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("--head", type=Path, help="an image model (default: the bundled one)")
    parser.add_argument("--inflation", action="store_true", help="score the baseline instead")
    parser.add_argument("--dino", type=Path)
    parser.add_argument("--vertices", type=int, default=500)
    parser.add_argument("--sheet", type=Path)
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    truths, silhouettes = {}, {}
    for path in sorted((options.set / "truth").glob("*.ply")):
        shape = read_geometry(path)
        assert shape.faces is not None
        truths[path.stem] = Truth(Triangles(shape.points, shape.faces))
        alpha = as_picture(options.set / "alpha" / f"{path.stem}.png").pixels[..., 3]
        silhouettes[path.stem] = alpha > 127
    if options.inflation:
        score_inflation(truths, silhouettes)
    else:
        score_model(options, truths, silhouettes)


def score_inflation(truths: dict[str, Truth], silhouettes: dict[str, Mask]) -> None:
    balloons = {name: Balloon(silhouette) for name, silhouette in silhouettes.items()}
    tried = {}
    for settings in itertools.product(THICKNESSES, ROUNDNESSES):
        errors = [truths[name].aligned(b.inflated(*settings))[1] for name, b in balloons.items()]
        tried[settings] = float(np.mean(errors))
        print(f"thickness and roundness {settings}: rough error {tried[settings]:.2%}", flush=True)
    best = min(tried, key=tried.__getitem__)
    meshes = {name: balloon.inflated(*best) for name, balloon in balloons.items()}
    rows = [
        (overlap(mesh, silhouettes[name]), truths[name].error(mesh))
        for name, mesh in meshes.items()
    ]
    summarise(f"inflation {best}", rows)


def score_model(
    options: argparse.Namespace, truths: dict[str, Truth], silhouettes: dict[str, Mask]
) -> None:
    engine = Engine.load(device=options.device, image_model=options.head, dino=options.dino)
    tiles: list[Floats] = []
    for kind in ("alpha", "scene"):
        rows, seconds = [], []
        for path in sorted((options.set / kind).iterdir()):
            picture, truth, start = as_picture(path), truths[path.stem], time.perf_counter()
            try:
                made = engine.generate(picture, vertices=options.vertices)
            except MeshFlowError as error:
                print(f"{kind}/{path.name}: {error}")
                continue
            seconds.append(time.perf_counter() - start)
            mesh = Triangles(made.vertices, made.faces)
            rows.append((overlap(mesh, silhouettes[path.stem]), truth.error(mesh)))
            print(f"{kind}/{path.name}: IoU {rows[-1][0]:.3f}, error {rows[-1][1]:.2%}", flush=True)
            assert made.colours is not None
            tiles.append(
                np.asarray(Image.fromarray(picture.over_white()).resize((TILE, TILE))) / 255
            )
            tiles += [drawn(mesh, made.colours, degrees, TILE) for degrees in (0, 90, 180)]
            tiles.append(drawn(truth.mesh, np.full(truth.mesh.vertices.shape, 0.7), 90, TILE))
        if rows:
            summarise(
                f"{kind}, {len(truths) - len(rows)} refused, median {np.median(seconds):.2f} s",
                rows,
            )
    if options.sheet and tiles:
        tiles += [np.ones_like(tiles[0])] * (-len(tiles) % TILES_ACROSS)
        lines = [
            np.hstack(tiles[at : at + TILES_ACROSS]) for at in range(0, len(tiles), TILES_ACROSS)
        ]
        Image.fromarray((255 * np.vstack(lines)).astype(np.uint8)).save(options.sheet)


def summarise(title: str, rows: list[tuple[float, float]]) -> None:
    mean, median = np.mean(rows, axis=0), np.median(rows, axis=0)
    print(
        f"{title}: IoU mean {mean[0]:.3f}, median {median[0]:.3f}; "
        f"error mean {mean[1]:.2%}, median {median[1]:.2%}"
    )


if __name__ == "__main__":
    main()
