"""What can be told from reading a change, with nothing run."""
