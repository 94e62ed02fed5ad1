"""Guess who wrote a message, and tell spam from chat."""
