"""Format 3: the spam model."""

STATEMENTS: tuple[str, ...] = ()
