"""Evidence for zonal relighting, on a simulated head."""
