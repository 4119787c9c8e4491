"""From a network's vertices and scored edges to a consistent set of faces.

Lengths are in the prepared cloud's spacings.
"""
