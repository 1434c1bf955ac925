# The paper's method at its own size, repaired and as printed. It needs a GPU:
# run it with --device cuda, or it plans on the CPU.
methods:
  - rssm-paper
  - method: rssm-paper
    label: as-printed
    set:
      train.hide_first_action: false
      plan.cost: latent
      plan.sampled: true
      plan.relative: false
      plan.temperature: 10
