"""Error analysis with no Django: arrays in, arrays out. The site and the notebook both stand on it."""
