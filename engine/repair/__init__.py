"""Makes recovered faces a valid surface: manifold, without shards, and with its holes patched.

Lengths are in the prepared cloud's spacings.
"""
