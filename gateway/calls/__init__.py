"""What every tool call shares: its context, its batch of URLs or queries, and the operations that it pays for."""
