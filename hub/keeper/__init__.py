"""The parent of every program, which holds each terminal open while daemons come and go.

It outlives upgrades, so it stays small, imports everything at start, and its messages only ever gain fields.
"""
