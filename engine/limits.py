"""What may be asked for. Needs no libraries, so that a panel or `--help` can read it for free."""

from collections.abc import Iterable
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
MIRROR_AXES = ("X", "Y", "Z")
MAX_LEVELS = 16


def check_request(vertices: object, seed: object) -> None:
    if vertices is not None:
        _check_whole("vertices", vertices, MIN_VERTICES, MAX_VERTICES)
    _check_whole("seed", seed, 0, MAX_SEED)


def check_levels(budgets: object) -> list[int]:
    is_list = isinstance(budgets, Iterable) and not isinstance(budgets, str | bytes)
    levels = list(budgets) if is_list and getattr(budgets, "ndim", 1) == 1 else []  # type: ignore[call-overload]
    if not 1 <= len(levels) <= MAX_LEVELS:
        raise MeshFlowError(f"Levels of detail need a list of 1 to {MAX_LEVELS} vertex budgets.")
    for budget in levels:
        _check_whole("vertices", budget, MIN_VERTICES, MAX_VERTICES)
    return [int(budget) for budget in levels]


def check_mirror(mirror: object) -> None:
    if mirror is not None and not (isinstance(mirror, str) and mirror.upper() in MIRROR_AXES):
        raise MeshFlowError(f"mirror must be 'X', 'Y' or 'Z', not {mirror!r}.")


def check_recovery(
    recovery: object, close_holes: object, quads: object = False, mirror: object = None
) -> None:
    check_choice("recovery", recovery, RECOVERIES)
    for is_wanted, job in ((close_holes, "close holes"), (quads, "make quads"), (mirror, "mirror")):
        if recovery == "paper" and is_wanted:
            raise MeshFlowError(f"The paper's recovery cannot {job}. Use the fitted one for that.")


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
