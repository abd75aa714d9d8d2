"""A model as a person reads it. Nothing here is ever parsed or run."""
