"""The file format and codec for relightable images."""
