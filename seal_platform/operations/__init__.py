"""What an operator needs: migrations, backups, checks and metrics."""
