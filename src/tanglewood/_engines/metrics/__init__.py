"""Metrics: what each measures, and how it rules pairs out. Arrays in, arrays out."""
