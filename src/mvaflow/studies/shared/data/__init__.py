"""A study's real data: selected and scored as its simulation is, and never trained on."""
