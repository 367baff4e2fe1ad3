"""Linear least squares, as the weights that turn measurements into estimates."""

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.fitting.algebra import inverse, triangle
from mvaflow.fitting.covariance import Covariance


def least_squares(design: FloatArray, errors: Covariance) -> tuple[FloatArray, FloatArray]:
    """For y = Dθ with the covariance V: the weights W = UDᵀV⁻¹ in θ̂ = Wy, and U = (DᵀV⁻¹D)⁻¹."""
    whitened = errors.whiten(design).astype(np.longdouble)
    root = inverse(triangle(whitened.T[:, :, None], tolerance=0))[:, :, 0]
    return (root @ errors.weigh(whitened @ root).T).astype(float), (root @ root.T).astype(float)
