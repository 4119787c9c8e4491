"""Lifts one picture to a whole, coloured point cloud."""
