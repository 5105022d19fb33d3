"""This package reads tasks from a plan's text, and edits that text so that every other byte stays. It does no I/O."""
