"""From a file, an archive or a folder to a table of cells."""
