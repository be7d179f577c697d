"""What spans the whole loop: a project's home page, its report, and the sample project."""
