"""From whatever the user has to a clean, shuffled cloud of the size that the model wants."""
