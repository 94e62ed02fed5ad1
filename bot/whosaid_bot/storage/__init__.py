"""The encrypted per-guild databases: their files, their schema and all SQL."""
