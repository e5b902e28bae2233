"""Renders a synthetic capture with Mitsuba 3."""
