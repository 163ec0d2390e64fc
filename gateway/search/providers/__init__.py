"""One module for each name in `config_schema.providers.PROVIDERS`.

A module has `keyed(key) -> Client`, and also `keyless() -> Client` if its row in the table says that it works without
a key. Its endpoints are constants: no setting or variable changes them, so editing one cannot send a key elsewhere.
"""
