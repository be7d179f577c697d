"""Writes rows out as a stream of bytes, with no Django, in forms that the readers take back unchanged."""
