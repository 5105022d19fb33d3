"""Plans: text in, tasks out, and edits that keep every other byte. No I/O."""
