# A few minutes of `orthogonal`'s CIFAR tasks on a CPU: enough to see it learn, not to judge it.
tasks:
  - {name: cifar10, max_rows: 12000}
  - {name: cifar100, max_rows: 12000}

encoders: [resnet]

regularizers:
  - none
  - name: orthogonal
    width: 128
    branch_width: 128
    layers: [256, 128]
    tasks:
      cifar10: {entropy_weight: 1, entropy_growth: 1, prior_weight: 0.063, prior_growth: 1.7}
      # With the published prior_weight of 0.0325, this short run collapses.
      cifar100: {entropy_weight: 0.1, entropy_growth: 1.67, prior_weight: 0.001, initial_std: 0.05}

seeds: [0]

training:
  steps: 400
  warmup_steps: 20
  learning_rate: 0.001  # Ten times the paper's, for so few steps.
  min_rows_per_value: 2
  evaluations: 5
  snapshot_rows: 500
  early_steps: []
