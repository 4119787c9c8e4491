"""Sets up a checkout, builds the zip, and runs the demo and the checks. Needs only Python."""
