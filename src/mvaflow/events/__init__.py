"""The event sample: readers, generators, weights and splits."""
