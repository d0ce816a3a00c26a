"""Ids: their types, order, numbering and matching."""
