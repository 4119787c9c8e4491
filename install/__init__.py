"""Sets up a checkout, and runs its demo and its checks. Needs only Python to start."""
