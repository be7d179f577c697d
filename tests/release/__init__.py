"""Records what a release offers and stores, so that tests can hold later code to it."""
