"""What a reviewer asks of a model: how good it is, and what changed."""
