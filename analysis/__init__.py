"""Model runs, error clusters, weak slices and mislabel candidates."""
