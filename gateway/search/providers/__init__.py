"""One module for each name in `config_schema.providers.PROVIDERS`.

A module has `keyed(key) -> Client`, and also `keyless() -> Client` if its row in the table says that it works without
a key. A hosted provider's endpoints are constants, so that no setting can send a key elsewhere.
"""
