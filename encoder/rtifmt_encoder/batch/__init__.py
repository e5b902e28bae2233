"""Encodes a collection. Only the child processes import torch."""
