"""Finding the checks that a project uses, by reading its files. Nothing of it is run."""
