"""Rules of the admin feature, which import no discord."""
