import pytest

from rig import apps
from rig.web import HTML


@pytest.fixture
def configure(gateway, chromium):
    """Turns the browser on. Call it to add other settings."""

    def with_browser(**settings):
        gateway.configure(browser={"enabled": True}, **settings)

    with_browser()
    return with_browser


@pytest.fixture
def app(origin, configure):
    """Serves an app shell that runs `script`."""
    return lambda script, path="/", host="site.test", **parts: origin.serve(
        path, apps.shell(script, **parts), host, type=HTML
    )
