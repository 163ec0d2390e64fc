"""Pages for the library, and questions to it."""

from rig import page
from rig.ranking import FILLER

PUMP = "The impeller must be greased every spring, before the first start."
KETTLE = "To descale the kettle, boil vinegar in it and rinse it twice."


def manual(title, care):
    return f"# {title}\n\n{FILLER}## Care\n\n{care}\n"


def keep(gateway, origin, path, markdown, host="site.test", **fields):
    url = origin.serve(path, markdown, host, type="text/markdown; charset=utf-8")
    page(gateway.fetch(url, **fields))
    return url


def ask(gateway, question, agent=None, run=None, prefix=None, **args):
    args["question"] = question
    reply = gateway.call(tool="get_search_content", args=args, agent=agent, run=run, prefix=prefix)
    assert reply["ok"], reply
    return reply


def urls(reply):
    return list(dict.fromkeys(passage["url"] for passage in reply["data"]["passages"]))
