"""Rules of the guess feature, which import no discord."""
