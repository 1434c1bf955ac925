# The plugin's world model beside the default one, each under the better of two costs.
episodes: 200
set:
  plan.cost: [image, manhattan]
methods: [residual, rssm, hold-middle]
