# Every method, with the paper's networks shrunk to train in a minute each on a CPU.
episodes: 200
goals: 40
practice_goals: 20
joint_goals: 10
rounds: 2
methods:
  - method: rssm-paper
    set: &small
      <<: &shared
        updates: 2000
        vision.size: 16
        vision.blur: 0.5
        model.embedding: 256
        train.learning_rate: 0.003
        train.anneal: true
      model.deterministic: 64
      model.stochastic: 30
      model.hidden: 128
      model.filters: [32, 16, 16, 8]
      train.batch: 10
      train.window: 11  # a whole attempt; in a shorter one the GRU never learns to go on
      train.kl_weight: 0.008  # 1 at 128x128 is 1/64 here
      plan.iterations: 20
      plan.samples: 48
      plan.horizon: 1
  - {method: rssm-paper, label: rssm-paper-more-random, set: {<<: *small, practice.motion: random}}
  - {method: rssm-as-printed, set: {<<: *small, train.kl_weight: 0.0156}}
  - {method: rssm-no-synergies, set: *small}
  - method: dreamer
    set:
      <<: *shared
      vision.blur: 0.7
      model.deterministic: 64
      model.hidden: 128
      model.units: 128
      model.filters: [32, 16, 16, 8]
      train.batch: 20
      train.window: 4
      train.kl_weight: 0.001
      train.horizon: 2
      train.starts: 48
      train.discount: 0.5
      train.actor_rate: 0.001
  - {method: regression, set: {<<: *shared, train.batch: 110}}
  - regression-random
  - {method: servo, set: {rounds: 0}}
  - {method: rssm, set: {rounds: 0}}
  - {method: rssm, label: rssm-practice}
  - {method: rssm, label: rssm-more-random, set: {practice.motion: random}}
  - hold-middle
