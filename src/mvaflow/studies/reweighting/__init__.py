"""A factor on the weights that makes one sample look like another."""
