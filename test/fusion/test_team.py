import time

from hypothesis import given
from hypothesis import strategies as st

from vif_saa.fusion.team import Strips, Team


@given(st.integers(1, 5), st.integers(1, 300), st.integers(1, 4), st.integers(0, 4))
def test_strips_cover_each_row_once_however_they_move(threads, height, step, slow):
    strips, taken = Strips(Team(threads), height, step), {}

    def job(thread, strip):
        taken[thread] = range(*strip)
        time.sleep(0.001 * (thread == slow))

    for _ in range(4):
        strips.run(job)
        strips.balance()
        assert [row for thread in range(threads) for row in taken[thread]] == list(range(height))
        assert all(rows.start % step == 0 for rows in taken.values() if rows)
