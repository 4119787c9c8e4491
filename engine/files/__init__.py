"""Reads shapes from files, and writes meshes to them."""
