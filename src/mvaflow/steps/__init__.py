"""What the jobs run: read, compute, write."""
