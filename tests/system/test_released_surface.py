"""Each verb, flag, JSON key, route, metric and word that a release offered is still offered."""

import pytest
from released_surface import KEPT, LISTS, missing, offered

RELEASES = sorted(KEPT.glob("surface-*"))


def test_all_that_a_release_offered_is_still_offered(domain):
    lists = offered(domain)
    assert RELEASES
    lost = [f"{kept.name}/{item}" for kept in RELEASES for item in missing(kept, lists)]
    assert not lost, "no longer offered:\n" + "\n".join(lost)


@pytest.mark.parametrize("name", LISTS)
def test_a_lost_item_is_named_and_a_new_one_is_allowed(name):
    kept = RELEASES[0]
    lists = {each: {"new", *(kept / f"{each}.txt").read_text().splitlines()} for each in LISTS}
    assert missing(kept, lists) == []
    lost = min(lists[name] - {"new"})
    lists[name].remove(lost)
    assert missing(kept, lists) == [f"{name}.txt: {lost}"]
