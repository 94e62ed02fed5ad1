"""Embeds, components and reply text of the incidents feature."""
