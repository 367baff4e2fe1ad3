"""The one home of options, their defaults and their descriptions."""
