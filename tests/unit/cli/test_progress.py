import re
import time
from dataclasses import replace

import pytest

from hpcbuild.cli.progress import status_table
from hpcbuild.model.states import State
from hpcbuild.runner.queues import Phase
from hpcbuild.runs.state import derive
from tests.unit.runs.test_state import NOW, STARTED, queue, run


@pytest.mark.parametrize(
    ("age", "fields", "expected"),
    [
        (20, {}, "-"),
        (-600, {}, "-"),  # the cluster's clock is ahead
        (740, {}, "submitted 12 min ago"),
        (3920, {"done": 3, "total": 10}, "3/10 30% submitted 1 h 5 min ago"),
        (740, {"done": 3, "total": 10, "seconds_left": 7230}, "3/10 30% about 2 h 1 min left"),
        (740, {"state": State.SUCCEEDED}, "-"),
        (740, {"state": State.UNKNOWN}, "-"),
        (740, {"created": 0}, "-"),  # its record is damaged
    ],
)
def test_a_live_run_shows_the_time_left_or_else_its_age(age, fields, expected):
    status = derive(run(STARTED), queue(Phase.RUNNING, Phase.QUEUED), NOW)
    table = status_table([replace(status, **{"created": int(time.time()) - age, **fields})])
    headings, row = (re.split(r"  +", line) for line in table.splitlines()[:2])
    assert row[headings.index("PROGRESS")] == expected
