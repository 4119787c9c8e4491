"""One module for each subcommand. Each imports its libraries only when it runs."""
