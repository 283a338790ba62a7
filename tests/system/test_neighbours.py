"""Whatever some applications do, their neighbour sees no error and loses nothing, and `why` names the real limit."""

import re

import pytest
from harness.waiting import until
from neighbours import MISBEHAVIOURS, SMALL, Neighbour, Offender, serve


@pytest.mark.usefixtures("either_process")
@pytest.mark.parametrize("count", [1, 3, 12])
@pytest.mark.parametrize("name", MISBEHAVIOURS)
def test_the_neighbour_does_not_notice(domain, name, count):
    start, limit, path = MISBEHAVIOURS[name]
    serve(domain, SMALL)
    offenders = []
    try:
        with Neighbour(domain) as neighbour:
            for number in range(count):
                offenders.append(bad := Offender(domain, f"bad{number}", SMALL))
                start(bad)
                bad.wait_for_limit(limit, path)
            neighbour.wait_for_rounds(3)
        assert not neighbour.failures
        until(lambda: not neighbour.lost_messages())
    finally:
        domain.latch.open()
        for bad in offenders:
            bad.stop()
    until(lambda: len(re.findall(r"round-\d+\.", domain.log())) == neighbour.rounds)
