"""What a plan's journal and commits add up to, for the ending, the summary, `report`, `show` and `undo`."""
