"""A bounding-box tree over a mesh's faces, searched for many queries at once."""

from collections.abc import Callable, Iterator

import numpy as np

from ..geometry import Floats, Indices, Mask

FAN = 4  # Children of a node: two halvings.
CHUNK = 8_192  # Pairs in hand at once. It bounds memory, and keeps the arrays in cache.
SLACK = 2e-6  # Covers the rounding of 32-bit floats in the tree's frame.

Pairs = Iterator[tuple[Indices, Indices]]
# From offsets to the boxes' centres and their half sides, both (3, FAN, n), and the queries'
# further rows (k, 1, n), says which of the (FAN, n) boxes to look inside. May overwrite offsets.
Test = Callable[[Floats, Floats, Floats], Mask]


class BoxTree:
    """Each search yields batches of (query, face) indices: all true pairs once, and a few more.

    A batch is sorted by query. Boxes are 32-bit for speed, in a frame where the mesh has size 1.
    """

    def __init__(self, vertices: Floats, faces: Indices) -> None:
        a, b, c = vertices[faces.T]
        self.low, self.high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
        self._origin = self.low.min(axis=0)
        self._size = float((self.high.max(axis=0) - self._origin).max()) or 1.0
        low, high = self._placed(self.low), self._placed(self.high)

        # Faces are repeated to fill a complete tree, and the repeats are never reported.
        halvings = max(2, (len(faces) - 1).bit_length())
        filled = np.arange(2**halvings) * len(faces) >> halvings
        order = _halving_order((low + high).take(filled, axis=1))
        self._faces = np.where(np.diff(filled, prepend=-1) > 0, filled, -1)[order]

        low, high = low.take(filled[order], axis=1), high.take(filled[order], axis=1)
        self._levels: list[Floats] = []  # From the top; each is (centre and half, FAN, parents).
        while low.shape[1] >= FAN:
            low, high = (side.reshape(3, -1, FAN).swapaxes(1, 2).copy() for side in (low, high))
            self._levels.insert(0, np.vstack([(low + high) / 2, (high - low) / 2 + SLACK]))
            low, high = low.min(axis=1), high.max(axis=1)

    def in_boxes(self, low: Floats, high: Floats) -> Pairs:
        """Faces whose boxes touch the given (n, 3) boxes."""

        def touches(offset: Floats, half: Floats, own_half: Floats) -> Mask:
            return np.all(np.abs(offset, out=offset) - half <= own_half, axis=0)

        low, high = self._placed(low), self._placed(high)
        return self._search(np.vstack([(low + high) / 2, (high - low) / 2]), touches)

    def in_balls(self, centres: Floats, radii: Floats) -> Pairs:
        """Faces whose boxes come within each radius of each centre."""

        def reaches(offset: Floats, half: Floats, squared_radius: Floats) -> Mask:
            gap = np.abs(offset, out=offset)
            np.maximum(gap, half, out=gap)
            gap -= half
            gap *= gap
            return gap.sum(axis=0) <= squared_radius[0]

        squared = np.square(radii / self._size * (1 + SLACK)).astype(np.float32)
        return self._search(np.vstack([self._placed(centres), squared]), reaches)

    def on_lines(self, points: Floats, direction: Floats) -> Pairs:
        """Faces whose boxes meet the parallel lines through points on or near the mesh."""
        across = np.cross(np.eye(3), direction).astype(np.float32)  # The separating axes

        def meets(offset: Floats, half: Floats, _: Floats) -> Mask:
            apart = np.abs(across @ offset.reshape(3, -1))
            return (apart <= np.abs(across) @ half.reshape(3, -1)).all(axis=0).reshape(FAN, -1)

        return self._search(self._placed(points), meets)

    def _placed(self, points: Floats) -> Floats:
        return np.ascontiguousarray(((points - self._origin) / self._size).T, np.float32)

    def _search(self, queries: Floats, test: Test) -> Pairs:
        """`queries` has a column for each: its position, then whatever the test needs."""
        count, tops = queries.shape[1], self._levels[0].shape[2]
        pending = [(0, *np.divmod(np.arange(count * tops), tops))]
        while pending:
            depth, query, node = pending.pop()
            if len(query) > CHUNK:
                pending.append((depth, query[CHUNK:], node[CHUNK:]))
                query, node = query[:CHUNK], node[:CHUNK]
            if depth == len(self._levels):
                face = self._faces.take(node)
                real = np.flatnonzero(face >= 0)
                yield query.take(real), face.take(real)
                continue
            boxes, own = self._levels[depth].take(node, axis=2), queries.take(query, axis=1)
            boxes[:3] -= own[:3, None]
            passed = np.flatnonzero(test(boxes[:3], boxes[3:], own[3:, None]).T)
            pair = passed // FAN
            pending.append((depth + 1, query.take(pair), (node.take(pair) - pair) * FAN + passed))


def _halving_order(centres: Floats) -> Indices:
    """Orders (3, 2^k) points so that each half, quarter and so on is cut on its longest side."""
    order, groups = np.arange(centres.shape[1]), 1
    while groups * FAN < len(order):
        grouped = centres.take(order, axis=1).reshape(3, groups, -1)
        keys = grouped[np.ptp(grouped, axis=2).argmax(axis=0), np.arange(groups)]
        ranks = keys.argpartition(keys.shape[1] // 2, axis=1)
        order = np.take_along_axis(order.reshape(groups, -1), ranks, axis=1).ravel()
        groups *= 2
    return order
