"""A kd-tree whose leaves fill vector lanes, and the searches that walk it."""
