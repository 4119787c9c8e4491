"""The bundled model's family, whose vertices grow from slots anchored on the cloud.

Shapes: b batch, s slots, v vertices, e edges, w width. Lengths are in slot spacings.
"""
