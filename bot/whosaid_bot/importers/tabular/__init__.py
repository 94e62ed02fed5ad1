"""Readers for app-independent rows with named fields: CSV, TSV, JSON arrays and JSON Lines."""
