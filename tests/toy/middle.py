"""A plugin: a whole method, which holds the middle posture."""

from vpcore.plugin import METHODS, Method, Settings


class Holding(Settings):
    plan: Settings = Settings()


def hold(hand, synergies, plan, task):
    return lambda images: synergies.centre


METHODS["middle"] = Method("middle", Holding(), hold)
