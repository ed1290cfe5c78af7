import numpy as np

from mmseg_shm.imaging.pictures import edges_close_up


def test_the_close_up_is_of_the_place_where_the_edges_differ():
    true, predicted = np.zeros((2, 80, 120), np.uint8)
    true[60:, 100:], predicted[60:, 103:] = 1, 1
    row = edges_close_up(np.zeros((80, 120, 3), np.uint8), predicted, true)[40]
    assert np.flatnonzero(row[:, 0])[-1] - np.flatnonzero(row[:, 1])[-1] == 4 * 3
