import socketserver
import threading

from dnslib import AAAA, QTYPE, RCODE, RR, A, DNSRecord


class Dns:
    """Answers 127.0.0.1 for every name under .test, unless `answers` says otherwise, and knows no other name."""

    def __init__(self):
        self.answers = {}
        self.queries = []
        self.is_silent = False
        outer = self

        class Handler(socketserver.BaseRequestHandler):
            def handle(self):
                packet, sock = self.request
                reply = outer._reply(DNSRecord.parse(packet))
                if not outer.is_silent:
                    sock.sendto(reply.pack(), self.client_address)

        self._server = socketserver.UDPServer(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _reply(self, query):
        name, reply = str(query.q.qname).rstrip(".").lower(), query.reply()
        wants_ipv4 = query.q.qtype == QTYPE.A
        if wants_ipv4:
            self.queries.append(name)
        answer = self.answers.get(name, ["127.0.0.1"] if name.endswith(".test") else "NXDOMAIN")
        if callable(answer):
            answer = answer() if wants_ipv4 else []
        if isinstance(answer, str):
            reply.header.rcode = getattr(RCODE, answer)
            return reply
        for address in answer:
            if (":" not in address) == wants_ipv4:
                reply.add_answer(RR(query.q.qname, query.q.qtype, rdata=(A if wants_ipv4 else AAAA)(address), ttl=0))
        return reply
