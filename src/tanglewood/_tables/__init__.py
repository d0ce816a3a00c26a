"""Every rule for reading a table, file or frame: header, column roles, cells, advice."""
