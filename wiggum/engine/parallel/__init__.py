"""Running independent tasks side by side: the scheduler, a worker, and the merge queue."""
