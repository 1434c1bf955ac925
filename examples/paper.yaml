# The paper's comparison at its own size. It needs a GPU: vp run examples/paper.yaml --device cuda
episodes: 400  # 10,000 samples
rounds: 4
joint_goals: 20
seeds: [0, 1, 2]
methods:
  - rssm-paper
  - rssm-as-printed
  - rssm-no-synergies
  - dreamer
  - regression
  - {method: regression, label: regression-r, set: {rounds: 0}}  # section 4.2, with the paper's CNNs
  - regression-random  # the same through the image code
  - {method: rssm-paper, label: rssm-paper-more-random, set: {practice.motion: random}}
  - {method: rssm, set: {rounds: 0}}
  - {method: servo, set: {rounds: 0}}
  - hold-middle
