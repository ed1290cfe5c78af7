import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from mmseg.datasets import PhotoMetricDistortion

from mmseg_shm.datasets.transforms.colour import ColourJitter


@given(st.integers(0, 10**6))
def test_colour_jitter_equals_mmsegs(seed):
    photo, results = np.random.default_rng(seed).integers(256, size=(20, 30, 3), dtype=np.uint8), []
    for jitter in (PhotoMetricDistortion(), ColourJitter()):
        np.random.seed(seed)  # noqa: NPY002
        results.append(jitter({"img": photo[:, ::-1]})["img"])
    assert np.array_equal(*results)
