"""Pure computation: nothing here imports Django."""
