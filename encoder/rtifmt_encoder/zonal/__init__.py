"""Trains zonal packs, and bakes their reflectance fields into relightable images."""
