"""Models' predictions and embeddings, in the table or in a second file."""
