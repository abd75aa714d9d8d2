"""An ordered rule list, derived from the tree."""
