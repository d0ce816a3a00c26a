"""One frozen class for each kind of input, and the record of a hierarchy."""
