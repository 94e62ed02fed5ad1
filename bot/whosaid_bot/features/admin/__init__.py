"""Set-up, settings, status and help."""
