"""Long-lived state: the guild contexts and their models, caches, executors and tasks."""
