"""Rules of the spam feature, which import no discord."""
