"""Helpers shared by the subcommands: settings, database access, query input and terminal output."""
