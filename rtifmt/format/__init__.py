"""The `.nrti` container, its schema and its arithmetic. Imports nothing else of the project."""
