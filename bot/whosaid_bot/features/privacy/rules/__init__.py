"""Rules of the privacy feature, which import no discord."""
