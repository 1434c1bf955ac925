"""Hands, models, planning and evaluation, with no storage or orchestration."""
