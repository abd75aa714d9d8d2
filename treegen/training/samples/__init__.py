"""Growing on a part of a large table, and then counting all of it."""
