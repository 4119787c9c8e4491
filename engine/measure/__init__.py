"""Measures a mesh against the surface that it should have."""
