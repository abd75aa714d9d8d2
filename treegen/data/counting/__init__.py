"""Summing rows by node, feature and stratum, which is all that the trainer asks of a table."""
