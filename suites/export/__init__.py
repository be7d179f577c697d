"""A suite as files that leave the server: the folder for CI, and tables of its cases."""
