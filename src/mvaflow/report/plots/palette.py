"""A plot in 256 colours, which looks the same in 40% of the bytes. The report embeds every image."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_WHITE = 0xFFFFFFFF


def with_palette(rgba: NDArray[np.uint8]) -> Image.Image:
    """Pillow's own methods are slow, or tint the white and the grid lines.

    Each colour that joins the palette is the one that is served worst, allowing for how common it is. So the
    colours of areas and lines stay exact, and only those of their smoothed edges change a little.
    """
    pixels = rgba.view(np.uint32)[..., 0]
    inked = pixels != _WHITE
    distinct, counts = np.unique(pixels[inked], return_counts=True)
    channels = np.ascontiguousarray(distinct.view(np.uint8).reshape(-1, 4)[:, :3].T, np.float32)
    weight = counts.astype(np.float32)
    palette, nearest = [255] * 3, np.zeros(len(distinct), np.uint8)
    distance = np.square(channels - 255).sum(axis=0)
    for index in range(1, min(len(distinct) + 1, 256)):
        colour = channels[:, np.argmax(distance * weight)]
        own = np.square(channels - colour[:, None]).sum(axis=0)
        nearest[own < distance] = index
        np.minimum(distance, own, out=distance)
        palette += map(int, colour)
    indices = np.zeros(pixels.shape, np.uint8)
    indices[inked] = nearest[np.searchsorted(distinct, pixels[inked])]
    image = Image.fromarray(indices)
    image.putpalette(palette)
    return image
