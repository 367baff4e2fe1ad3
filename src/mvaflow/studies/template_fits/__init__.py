"""From a study's scores to a signal strength, a significance and a limit."""
