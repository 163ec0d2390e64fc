"""How agents share the browser's tabs."""

from rig import eventually, page
from rig.apps import shows

BLOCKS = "const request = new XMLHttpRequest(); request.open('GET', '/held', false); request.send();"


def test_two_agents_renders_leave_a_tab_for_a_third(gateway, origin, app):
    origin.hold("/held")
    with gateway.connect() as flood:
        for number in range(8):
            flood.start_fetch(app(BLOCKS, f"/{number}"), agent=f"flood{number % 2}")
        eventually(lambda: origin.hits("/held") >= 3, 30)
        assert "its turn" in page(gateway.fetch(app(shows("`its turn`"), "/quiet"), agent="quiet"))["content"]
        assert gateway.admin("status")["callsInFlight"] == 8
