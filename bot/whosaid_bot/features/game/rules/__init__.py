"""Rules of the game feature, which import no discord."""
