"""Rules of the incidents feature, which import no discord."""
