import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mmseg_shm.imaging.tiling import blended_pieces


@given(st.tuples(*[st.integers(1, 300)] * 2), st.integers(40, 100), st.integers(1, 20))
def test_tiles_that_disagree_leave_no_seam_and_cover_each_pixel_once(size, tile, overlap):
    answers, blended, visits = np.random.default_rng(0), np.zeros(size), np.zeros(size)
    for window, scores in blended_pieces(
        lambda window: np.full_like(blended[window], answers.integers(2)), size, (tile, tile), (overlap, overlap)
    ):
        blended[window] = scores
        visits[window] += 1
    assert (visits == 1).all()
    assert max(np.abs(np.diff(blended, axis=axis)).max(initial=0) for axis in (0, 1)) <= 1 / overlap + 1e-6
