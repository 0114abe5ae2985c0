"""The data: what is stored, seen, reported and written. It knows no rule."""
