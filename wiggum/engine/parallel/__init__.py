"""Running independent tasks side by side: the scheduler, and a worker."""
