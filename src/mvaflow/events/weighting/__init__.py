"""From the weights in the files to yields and training weights, and the checks on them."""
