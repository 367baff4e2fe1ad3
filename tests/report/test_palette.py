import numpy as np
from PIL import Image

from mvaflow.report.plots.palette import with_palette


def test_flat_areas_keep_their_colour_and_the_rest_changes_little():
    pixels = np.random.default_rng(1).integers(0, 256, (100, 100, 3), dtype=np.uint8)
    pixels[:30], pixels[30:50], pixels[50:70] = 255, 176, (0, 114, 178)
    reduced = with_palette(np.asarray(Image.fromarray(pixels).convert("RGBA")))
    change = np.abs(np.asarray(reduced.convert("RGB"), int) - pixels)
    assert reduced.mode == "P"
    assert change[:70].max() == 0
    assert change[70:].mean() < 16  # Half the step of an even grid of 256 colours is 20.
