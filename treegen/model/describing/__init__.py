"""A model as a person reads it."""
