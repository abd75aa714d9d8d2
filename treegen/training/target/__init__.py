"""What is predicted: its impurity, its losses, and what a leaf answers."""
