"""Background work, and the files that it stores."""
