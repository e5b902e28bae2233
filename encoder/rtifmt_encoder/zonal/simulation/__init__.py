"""A simulated zonal capture of a mesh."""
