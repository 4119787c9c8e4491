"""Trains the paper's family in its two stages: the MeshVAE, and then the flow on its latents."""
