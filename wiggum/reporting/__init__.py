"""What a plan's record adds up to, for the ending, the summary, `report`, `show` and `undo`."""
