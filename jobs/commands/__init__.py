"""One module a subcommand. Each imports its heavy parts only when it runs."""
