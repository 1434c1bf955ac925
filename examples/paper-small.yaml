# The paper's method, shrunk to train in minutes on a CPU.
episodes: 200
goals: 20
methods:
  - method: rssm-paper
    set:
      updates: 2500
      vision.size: 32
      vision.blur: 0.5
      train.batch: 16
      train.window: 6
      train.kl_weight: 0.06  # as 1 is at 128x128
      plan.iterations: 8
      plan.samples: 64
      plan.horizon: 2
      plan.deviation: 0.1
