"""What a user launches: jobs, the `pahscreen` command, and ready job files."""
