"""Which rows meet some conditions, if any do: the solver, and the questions put to it."""
