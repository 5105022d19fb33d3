"""What the tests and the benchmark run wiggum with."""
