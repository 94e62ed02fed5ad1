"""The reader for Slack's workspace exports."""
