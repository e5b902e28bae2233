"""Runs a zonal model pack."""
