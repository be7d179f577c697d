"""A seeded random walk of a whole team through the API, and the plain model that it is held to."""
