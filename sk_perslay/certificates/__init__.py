"""Certifying a model, and auditing a pipeline."""
