"""Hand-written SQL as a model: a file's tokens, its CASEs, their syntax, and what they mean."""
