"""The memory that an extraction worker may take, which the worker and the daemon both report on."""

from gateway.common.wire import Code, GatewayError

MAX_MEMORY_BYTES = 2**30


def too_much_memory() -> GatewayError:
    return GatewayError(
        Code.TOO_LARGE,
        f"Reading the page takes more than the {MAX_MEMORY_BYTES // 2**30} GiB of memory that one page may use. "
        "Look for a smaller version, or a plainer format such as CSV.",
    )
