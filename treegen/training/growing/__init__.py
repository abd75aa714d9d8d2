"""Choosing splits from counts, a level at a time."""
