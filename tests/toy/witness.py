"""A plugin: the regression, with each process noting what it trains on."""

import json
from dataclasses import replace
from pathlib import Path

import psutil

from vpcore.methods import METHODS
from vpcore.models.regression import Regression
from vpcore.training.regression import RegressionLearner


class Witness(RegressionLearner):
    def training_step(self, batch):
        sockets = [] if self.global_step else psutil.Process().net_connections()
        note = {
            "windows": batch.frames.sum((1, 2)).tolist(),
            "weights": sum(float(weight.detach().sum()) for weight in self.network.state_dict().values()),
            "listening": [each.laddr.ip for each in sockets if each.status == "LISTEN"],
        }
        with Path(f"rank-{self.global_rank}").open("a") as file:
            print(json.dumps(note), file=file)
        return super().training_step(batch)


def make(vision, hand, synergies, settings):
    return Witness(Regression(vision, synergies.size, settings.model), settings.train)


METHODS["witness"] = replace(METHODS["servo"], name="witness", learner=make)
