"""Meshes every file in a folder. Shared by `meshflow generate` and the command in Blender."""
