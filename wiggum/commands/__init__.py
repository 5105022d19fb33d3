"""One file per verb: read the arguments, call down, print."""
