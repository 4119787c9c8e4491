"""The nearest spot on a triangle, for many pairs of a point and a triangle at once."""

import numpy as np

from ..geometry import Floats, Indices

TINY = 1e-30


def nearest_on_faces(points: Floats, vertices: Floats, faces: Indices) -> tuple[Floats, Floats]:
    """For point i and face i: the squared distance, and the spot's (n, 3) barycentric weights."""
    # Coordinates first: arithmetic on long contiguous rows is several times faster.
    columns = np.ascontiguousarray(vertices.T)
    a, b, c = (columns.take(corner, axis=1, mode="wrap") for corner in faces.T)
    u, v, p = b - a, c - a, points.T - a
    uu, uv, vv, pu, pv = (
        np.einsum("kn,kn->n", x, y) for x, y in ((u, u), (u, v), (v, v), (p, u), (p, v))
    )
    area = uu * vv - uv * uv
    s, t = vv * pu - uv * pv, uu * pv - uv * pu
    inside = (s >= 0) & (t >= 0) & (s + t < area)

    # Otherwise the spot is on a side. Each score is its squared distance, less that of corner a.
    on_u, on_v = (pu / (uu + TINY)).clip(0, 1), (pv / (vv + TINY)).clip(0, 1)
    ww, pw = uu + vv - 2 * uv, pv - pu + uu - uv
    on_w = (pw / (np.abs(ww) + TINY)).clip(0, 1)
    by_u, by_v = on_u * (on_u * uu - 2 * pu), on_v * (on_v * vv - 2 * pv)
    by_w = uu - 2 * pu + on_w * (on_w * ww - 2 * pw)
    is_u, is_w = by_u < by_v, by_w < np.minimum(by_u, by_v)
    area = np.where(inside, area, 1)
    s = np.where(inside, s / area, np.where(is_w, 1 - on_w, on_u * is_u))
    t = np.where(inside, t / area, np.where(is_w, on_w, on_v * ~is_u))
    gap = p - s * u - t * v
    return np.einsum("kn,kn->n", gap, gap), np.column_stack([1 - s - t, s, t])
