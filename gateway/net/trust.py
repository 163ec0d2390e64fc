"""Which certificates are trusted."""

import ssl

from gateway.common.wire import Code, GatewayError


def tls_context(ca_file: str | None) -> ssl.SSLContext:
    """The system's trust store plus `ca_file`. Reads files, so it belongs in a thread."""
    context = ssl.create_default_context()
    context.set_alpn_protocols(["http/1.1"])
    if ca_file:
        # Python 3.13 refuses a CA that lacks some extensions, as many do. Chains and names are still checked.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # The file may hold an issuing CA without its root.
        try:
            context.load_verify_locations(ca_file)
        except OSError as error:
            why = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            raise GatewayError(
                Code.INVALID_SETTINGS,
                f"network.caFile: {ca_file} cannot be used: {why}. Correct or remove the setting.",
            ) from error
    return context
