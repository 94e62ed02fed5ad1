"""/whosaid-me, departures and periodic maintenance."""
