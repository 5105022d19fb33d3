"""What a run leaves on disk: the journal, sidecars, registry, inbox and loop files."""
