"""Restoring backups and changing the encryption key."""
