"""What outlives the daemon, in SQLite: the cache with its stored responses, the budget ledger and the audit."""
