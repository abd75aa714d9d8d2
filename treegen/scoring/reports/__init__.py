"""Evaluations and drift as text, JSON and pages."""
