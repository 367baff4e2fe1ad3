"""The look of the plots, and the experiment's label above them."""

from typing import Annotated, Literal

from pydantic import Field

from mvaflow.config.base import Options, ShortText

Look = Literal["mvaflow", "ALICE", "ATLAS", "CMS", "DUNE", "LHCb", "ROOT"]


class Style(Options):
    """The look of the plots, and the line of text above each."""

    look: Look = "mvaflow"
    """The fonts and ticks. All but `mvaflow` come from mplhep, in the `styles` extra."""
    experiment: ShortText | None = None
    """The name above each plot. The default is that of `look`, if it is an experiment's."""
    status: ShortText = "Work in progress"
    """What follows the name, such as Preliminary. A plot that shows data drops the word Simulation."""
    sqrt_s: Annotated[float, Field(gt=0)] | None = None
    """The centre-of-mass energy, in GeV."""
    luminosity: Annotated[float, Field(gt=0)] | None = None
    """In pb⁻¹, for studies that are not normalised to one `luminosity` of their own."""

    @property
    def name(self) -> str:
        """The experiment's, or nothing."""
        own = "" if self.look in ("mvaflow", "ROOT") else self.look
        return own if self.experiment is None else self.experiment

    def without_simulation(self) -> "Style":
        """For a plot that shows data, or that may."""
        words = [word for word in self.status.split() if word.strip(",").lower() != "simulation"]
        return self.model_copy(update={"status": " ".join(words).strip(",")})
