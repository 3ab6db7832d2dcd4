"""Pure decisions. Time and every other fact arrive as parameters."""
