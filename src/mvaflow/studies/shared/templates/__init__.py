"""The bins of a template fit. The fit fills them, and the study that it fits is blinded by them."""
