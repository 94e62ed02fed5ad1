"""Live message events, backfill, catch-up and reconciliation."""
