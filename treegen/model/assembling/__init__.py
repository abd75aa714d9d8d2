"""Making a model from its parts, or from another model."""
