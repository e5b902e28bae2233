"""Trains a neural reflectance field and codes it as an `.nrti` file."""
