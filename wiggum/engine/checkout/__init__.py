"""The place where a run works: its copy of the project, the work in hand there, and the commits made of it."""
