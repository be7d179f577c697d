"""What each of a table's columns is for."""
