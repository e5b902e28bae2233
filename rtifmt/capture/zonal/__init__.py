"""Zonal captures: alternating Full-On and one-light (OLAT) frames, from a few monitors and cameras."""
