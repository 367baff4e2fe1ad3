"""One module for each method of regression, and what they share."""
