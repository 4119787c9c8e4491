"""The paper's family: a MeshVAE, and a flow transformer that sees the cloud as voxel positions.

Shapes: b batch, n latent tokens, r vertex rows, m condition tokens, l blocks, w width, d head
width. Positions are in the model's frame: its own axes, within the unit ball.
"""
