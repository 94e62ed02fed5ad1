"""/whosaid, profiles, statistics and sharing."""
