"""A PCA that keeps the color: decorrelate the channels of a descriptor, then reduce each alone."""

import numpy as np
import sklearn  # loads a submodule on first use

from scenecat_lib.jit import jit
from scenecat_lib.validation import check_integer

_BATCH_SIZE = 256  # descriptors whose combined channels stay in the CPU cache


def fit_channel_axes(
    descriptors: np.ndarray, channel_count: int, components: int | None
) -> np.ndarray | None:
    """Find the principal axes of each decorrelated channel.

    Args:
        descriptors: Array of shape (n_descriptors, size).
        channel_count: Number of equally long channels in a descriptor.
        components: Number of axes per channel, or None.

    Returns:
        Orthonormal axes of shape (size, channel_count × components). Each is the Kronecker product
        of channel weights and an axis within one channel. None if all dimensions would be kept.
    """
    sample_count, size = descriptors.shape
    if size % check_integer("channels", channel_count, 1):
        raise ValueError(f"channels={channel_count} does not divide the descriptor size {size}")
    if components is None or components >= min(sample_count, size // channel_count):
        return None
    sample = descriptors[:: sample_count // 50_000 | 1].astype(np.float64)
    sample = sample.reshape(len(sample), channel_count, -1)
    centered = sample - sample.mean(axis=0)
    # For RGB-SIFT, these combinations are close to the mean and two differences of channels.
    _, rotation = np.linalg.eigh(np.einsum("nck,ndk->cd", centered, centered))
    axes = []
    for weights in rotation.T[::-1]:
        with np.errstate(invalid="ignore"):  # constant images have a total variance of 0
            pca = sklearn.decomposition.PCA(components, svd_solver="covariance_eigh")
            pca.fit(weights @ sample)
        axes.append(np.kron(weights, pca.components_))
    return np.ascontiguousarray(np.vstack(axes).T, np.float32)


def project_channels(descriptors: np.ndarray, axes: np.ndarray, channel_count: int) -> np.ndarray:
    """Compute ``descriptors @ axes``, with a third of the work for three float32 channels.

    Args:
        descriptors: Array of shape (n_descriptors, size).
        axes: Result of `fit_channel_axes`.
        channel_count: Number of channels with which the axes were fitted.

    Returns:
        Array of shape (n_descriptors, n_axes).
    """
    if channel_count != 3 or descriptors.dtype != np.float32:
        return descriptors @ axes
    # Recover the two factors of the Kronecker products.
    blocks = axes.reshape(3, len(axes) // 3, 3, -1).transpose(2, 0, 1, 3)
    weights = blocks[range(3), :, np.square(blocks[..., 0]).sum(axis=1).argmax(axis=1), 0]
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    factors = (weights[:, None] @ blocks.reshape(3, 3, -1)).reshape(3, *blocks.shape[2:])
    channels = np.require(descriptors, requirements=["C", "W"]).reshape(-1, 3, len(axes) // 3)
    projected = np.empty((len(channels), 3, factors.shape[2]), np.float32)
    combined = np.empty((3, _BATCH_SIZE, channels.shape[2]), np.float32)
    for start in range(0, len(channels), _BATCH_SIZE):
        batch, out = channels[start : start + _BATCH_SIZE], projected[start : start + _BATCH_SIZE]
        _combine_channels(batch, weights, combined)
        np.matmul(combined[:, : len(batch)], factors, out=out.swapaxes(0, 1))
    return projected.reshape(len(channels), axes.shape[1])


@jit(allocates=False)
def _combine_channels(channels: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(channels)):
        for j in range(3):
            a, b, c = weights[j, 0], weights[j, 1], weights[j, 2]
            for k in range(channels.shape[2]):
                out[j, i, k] = a * channels[i, 0, k] + b * channels[i, 1, k] + c * channels[i, 2, k]
