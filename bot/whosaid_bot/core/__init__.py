"""Rules that features and the CLI share: ingestion, labels, consent, erasure and deduplication."""
