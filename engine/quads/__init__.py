"""Pairs a fitted mesh's triangles into quads. Lengths are in the prepared cloud's spacings."""
