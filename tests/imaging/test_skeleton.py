import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from skimage import morphology

from mmseg_shm.imaging.skeleton import thin


@given(st.integers(0, 10**6), st.floats(0, 4))
def test_thinning_equals_scikit_images(seed, smoothness):
    mask = np.pad(gaussian_filter(np.random.default_rng(seed).normal(size=(60, 70)), smoothness) > 0, 1).view(np.uint8)
    expected = morphology.thin(mask)
    thin(mask, np.flatnonzero(mask))
    assert np.array_equal(mask, expected)
