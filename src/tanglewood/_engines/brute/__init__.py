"""Searches that visit every pair, tile by tile, in memory that is linear in the items."""
