"""A league: its `protocol`, the `readers` of its folder, its `host` and the entrant's `client`."""
