"""What the one loop can be set to do."""
