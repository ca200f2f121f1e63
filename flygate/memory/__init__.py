"""The ledger of lessons, in SQLite or Redis."""
