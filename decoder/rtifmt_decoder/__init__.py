"""Relights `.nrti` files. Never imports torch."""
