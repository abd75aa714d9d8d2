"""Bringing an old model to new rows, with as little change as the rows allow."""
