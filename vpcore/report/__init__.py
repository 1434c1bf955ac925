"""Finished runs as one page, with its numbers and charts as files for a paper."""
