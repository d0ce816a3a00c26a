"""The `from_*` calls: check the input, run an engine, return a `Hierarchy`."""
