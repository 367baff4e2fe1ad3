"""What the reports of all kinds of study say about their variations."""

VARIATIONS = (
    "Each variation selects and weights the events anew. Unless it reads other files, the samples keep "
    "their nominal normalisation factors. Nothing is trained or chosen again."
)
TOTAL = (
    "Where a source has an up and a down shift, the larger one is shown. The total adds the sources in "
    "quadrature. It leaves out the statistical noise of their shifts, so it can be below that sum."
)
SHIFTS = "The shift that each variation gives, varied minus nominal, with its statistical uncertainty."
