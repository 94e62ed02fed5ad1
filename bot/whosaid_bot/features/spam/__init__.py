"""/spamcheck, label reactions and images."""
