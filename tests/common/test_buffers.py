import asyncio

from gateway.common.buffers import Buffers
from gateway.common.wire import MAX_HELD_BYTES


def test_a_reply_waits_until_an_evicted_connection_has_been_freed():
    events = []

    class Stalled:
        progressed_at, held_bytes = 0, MAX_HELD_BYTES + 1

        def evict(self):
            asyncio.get_running_loop().call_soon(events.append, "freed")

    async def scenario():
        buffers = Buffers()
        buffers.holders.add(Stalled())
        buffers.note(MAX_HELD_BYTES)
        await buffers.wait_for_room()
        events.append("written")

    asyncio.run(scenario())
    assert events == ["freed", "written"]
