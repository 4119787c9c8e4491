"""Trains models. Only the command line imports this: optimisers are unsafe inside Blender."""
