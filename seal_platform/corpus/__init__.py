"""Datasets, items, selections and gold decisions."""
