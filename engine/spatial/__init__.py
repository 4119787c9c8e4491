"""Where points, rays and triangles meet."""
