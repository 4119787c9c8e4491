"""The Blender layer: scenes to arrays and back. The engine does the work."""
