"""Cutting a grown tree back to the size that held-out rows support."""
