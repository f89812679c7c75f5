"""The built-in questions, and the indicators and market structure that their keys come from.

Leagues sign the answers to these questions, so they use only + − × ÷ √ and seeded draws. Every
key is computed from the rounded figures that its prompt shows.
"""
