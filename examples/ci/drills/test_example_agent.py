"""Example drills of a toy agent. One of them fails on purpose."""

from collections.abc import Callable

import pytest

UNKNOWN = "I do not know"


def answer(retrieve: Callable[[], list[str]]) -> str:
    try:
        passages = retrieve()
    except TimeoutError:
        return UNKNOWN
    return passages[0] if passages else "The limit is 40"


@pytest.mark.drill(fault="tool-timeout", hypothesis="The example agent says that it does not know")
def test_example_agent_admits_a_timeout() -> None:
    def hang() -> list[str]:
        raise TimeoutError

    assert answer(hang) == UNKNOWN


@pytest.mark.drill(fault="empty-retrieval")
def test_example_agent_admits_that_it_found_nothing() -> None:
    assert answer(list) == UNKNOWN


@pytest.mark.drill(fault="worker-death")
@pytest.mark.skip(reason="the example has no workers")
def test_example_subtask_is_redelivered() -> None:
    raise NotImplementedError
