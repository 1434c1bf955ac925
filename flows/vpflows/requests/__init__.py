"""The flows' typed parameters. They hold only names and numbers, so Prefect can store them.

Each has a `check` that finds bad input before Prefect is started or any long work is done.
"""
