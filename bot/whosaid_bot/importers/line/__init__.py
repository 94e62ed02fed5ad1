"""Readers for LINE's text exports."""
