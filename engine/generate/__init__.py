"""The networks: from a prepared cloud to proposed vertices and scored edges."""
