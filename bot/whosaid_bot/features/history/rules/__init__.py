"""Rules of the history feature, which import no discord."""
