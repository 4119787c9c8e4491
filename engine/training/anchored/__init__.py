"""Trains the bundled model's family: the MeshVAE and the flow together."""
