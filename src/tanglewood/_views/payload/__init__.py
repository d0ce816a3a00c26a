"""What the report's script reads. `docs/internals/report.md` lists the parts."""
