"""A plugin: a method that holds the middle posture."""

from vpcore.methods import METHODS, Method, OracleMethod


def hold(hand, synergies, plan, task):
    return lambda images: synergies.centre


METHODS["middle"] = Method("middle", OracleMethod(), hold)
