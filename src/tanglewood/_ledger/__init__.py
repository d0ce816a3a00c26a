"""Names that last, and the account of their changes. See docs/internals/ledger.md."""
