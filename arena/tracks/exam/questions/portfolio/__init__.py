"""Dimension portfolio: templates T1 to T7, on risk, allocation, rebalancing and regimes.

A `scene` is what was known before one day. Each of the `templates` writes a question from a scene.
`sampling` chooses the days, and `export` lays the questions out as files.
"""
