"""The order-book engine: IMC Prosperity strategy files on Prosperity-format days.

    files ─ Day ─▶ session.play ◀─▶ strategy
                        │
                     exchange ─ fills ─▶ accounts ─▶ Result

`datamodel` and `strategy` are the strategy's side. They need only the standard library and hold
nothing that the exchange reads, so they run alike in this process and in a sandbox.
"""
