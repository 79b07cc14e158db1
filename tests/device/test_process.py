from operator import methodcaller

import pytest

from posewords.device import InputError
from posewords.device.process import Child


def test_a_message_arrives_and_then_the_end():
    with Child(methodcaller("send", {"a": (1, 2)})) as child:
        assert child.receive(30) == {"a": (1, 2)}
        with pytest.raises(EOFError):
            child.receive(30)


def test_an_exception_that_is_sent_is_raised():
    with Child(methodcaller("send", InputError("no port"))) as child, pytest.raises(InputError, match="no port"):
        child.receive(30)


def test_what_a_child_prints_is_no_message():
    with Child(print, "hello", keep_log=True) as child, pytest.raises(EOFError):
        child.receive(30)
    assert child.log[-1].endswith("hello")


def test_a_waiting_child_ends_by_itself_when_its_pipe_closes():
    with Child(methodcaller("receive")) as child:
        with pytest.raises(TimeoutError):
            child.receive(0.01)
        child.stdin.close()
        assert child.wait(30) == 0
