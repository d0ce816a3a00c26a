"""A user's array, frame, matrix or graph, turned into checked arrays for the engines."""
