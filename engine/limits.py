"""What may be asked for. Needs no libraries, so that a panel or `--help` can read it for free."""

from numbers import Integral

from .errors import MeshFlowError

MIN_VERTICES = 8
MAX_VERTICES = 8_000
MIN_POINTS = 200
MAX_POINTS = 20_000_000
MAX_FACES = 20_000_000
MAX_FILE_BYTES = 2 * 1024**3
MAX_SEED = 2**31 - 1  # The largest integer that Blender stores.
DEVICES = ("auto", "cpu", "cuda", "mps")
RECOVERIES = ("fitted", "paper")
UP_AXES = ("y", "z")


def check_request(vertices: object, seed: object) -> None:
    if vertices is not None:
        _check_whole("vertices", vertices, MIN_VERTICES, MAX_VERTICES)
    _check_whole("seed", seed, 0, MAX_SEED)


def check_recovery(recovery: object, close_holes: object) -> None:
    check_choice("recovery", recovery, RECOVERIES)
    if recovery == "paper" and close_holes:
        raise MeshFlowError("The paper's recovery cannot close holes. Use the fitted one for that.")


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise MeshFlowError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")


def check_size(points: int, faces: int) -> None:
    for count, limit, noun in ((points, MAX_POINTS, "points"), (faces, MAX_FACES, "triangles")):
        if count > limit:
            raise MeshFlowError(f"The input has {count:,} {noun}, and the limit is {limit:,}.")


def _check_whole(name: str, value: object, low: int, high: int) -> None:
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise MeshFlowError(f"{name} must be a whole number from {low} to {high}, not {value!r}.")
