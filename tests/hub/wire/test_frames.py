import os
import socket
from contextlib import closing

import pytest
import trio

from hub.channel import Channel
from hub.wire.frames import LARGEST, BadFrame, Link, Unpacker, pack

FRAMES = [{"argv": ["new", "漢", "caf\udce9", "a\n\0"]}, {}, {"exit": 0}]


def test_frames_do_not_care_where_a_read_ends():
    data = b"".join(map(pack, FRAMES))
    for cut in range(len(data) + 1):
        unpacker, frames = Unpacker(), []
        for read in (data[:cut], data[cut:]):
            unpacker.feed(read)
            frames += iter(unpacker.next, None)
        assert frames == FRAMES


def test_an_oversize_frame_is_refused_from_its_length_alone():
    (unpacker := Unpacker()).feed((LARGEST + 1).to_bytes(4))
    with pytest.raises(BadFrame, match="over the limit"):
        unpacker.next()


@pytest.mark.parametrize(
    "body", [b"", b"{", b"[]", b"null", b"\xff", b'{"fd": true}', pytest.param(b"[" * 200_000, id="deep")]
)
def test_a_malformed_frame_is_a_broken_connection(body):
    (unpacker := Unpacker()).feed(len(body).to_bytes(4) + body)
    with pytest.raises(ConnectionError, match="malformed"):
        unpacker.next()


def test_each_descriptor_arrives_with_its_own_frame_and_is_not_inherited(tmp_path):
    sender, receiver = map(Link, socket.socketpair())
    with closing(sender), closing(receiver):
        for name in "ab":
            (tmp_path / name).write_text(name)
            with (tmp_path / name).open() as file:
                sender.send({})
                sender.send({"name": name}, file.fileno())
        frames = []
        while len(frames) < 4:
            frames += receiver.receive()
    assert frames[::2] == [{}, {}]
    for frame in frames[1::2]:
        with open(frame["fd"]) as file:
            assert (file.read(), os.get_inheritable(frame["fd"])) == (frame["name"], False)


def test_a_descriptor_whose_frame_never_came_is_closed():
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    (unpacker := Unpacker()).feed(pack({}, writer)[:-1], [writer])
    unpacker.close()
    assert os.read(reader, 1) == b""
    os.close(reader)


def test_a_link_says_when_its_peer_has_gone():
    ours, theirs = map(Link, socket.socketpair())
    theirs.close()
    with closing(ours), pytest.raises(ConnectionError):
        ours.receive()


async def test_large_frames_from_several_tasks_do_not_mix():
    near, far = trio.socket.socketpair()
    with Channel(near) as sender, Channel(far) as receiver:
        async with trio.open_nursery() as tasks:
            for letter in "ab":
                tasks.start_soon(sender.send, {"out": letter * 1_000_000})
            received = [(await receiver.receive())["out"] for _ in "ab"]
    assert sorted((text[0], text.count(text[0])) for text in received) == [("a", 1_000_000), ("b", 1_000_000)]
