"""What training and inference agree on: the network's picture, and the volume behind it.

Depths are in *spans*, the longer side of the silhouette's box, and start from the mean depth of the
visible surface. The volume is pixel-aligned: a wide lens tapers it as it does the picture.
"""

SIZE = 256  # Of the square that the network sees, and of its mask
CELL = 16  # Pixels along each side of what one token stands for
CELLS = SIZE // CELL
RAYS = SIZE // 2  # Along each side of the volume
FILL = 0.88  # The share of the square that a span usually takes
PADDING = 0.5  # The grey beyond a picture's edges

LAYERS, NEAREST, FARTHEST = 64, -0.6, 0.9
LAYER_DEPTH = (FARTHEST - NEAREST) / LAYERS
SLICES = 32  # Between a ray's own two ends
