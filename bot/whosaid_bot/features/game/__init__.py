"""The games and their leaderboard."""
