# Sarhan et al. 2020: five data sets, the ablations, and Adult's sensitivity. CIFAR needs a GPU.
# docs/concepts/orthogonal.md says where the settings come from.
tasks: [german, adult, cifar10, cifar100, yaleb]

encoders:
  - name: mlp
    tasks:
      german:
        training: {steps: 900, patience: null}  # 100 epochs
      adult:
        training: {steps: 16000}  # 40 epochs
      yaleb:  # The published settings collapse. These are the best of a search.
        layers: []  # With 190 images, anything but a linear model learns them by rote.
        width: 100
        head_layers: []
        training:
          steps: 1200  # 100 epochs
          batch_size: 16
          learning_rate: 0.001
          cooldown: 0.5
          weight_decay: 1.0e-4
          selection: last
          patience: null
  - name: resnet
    training: {batch_size: 128, learning_rate: 1.0e-4, weight_decay: 0.01}
    tasks:
      cifar10:
        training: {steps: 31000}  # 100 epochs
      cifar100:
        training: {steps: 25000}  # 80 epochs

regularizers:
  - none
  - name: orthogonal
    tasks: &by_task
      german: {entropy_weight: 1, entropy_growth: 2, prior_weight: 0.01, prior_growth: 1.4}
      adult: {entropy_weight: 0.55, entropy_growth: 1.66, prior_weight: 0.037, prior_growth: 0.8}
      cifar10:
        width: 128
        branch_width: 128
        layers: [256, 128]
        learning_rate: 0.01
        weight_decay: 0.001
        entropy_weight: 1
        entropy_growth: 1
        prior_weight: 0.063
        prior_growth: 1.7
      cifar100:
        width: 128
        branch_width: 128
        layers: [256, 128]
        learning_rate: 0.01
        weight_decay: 0.001
        entropy_weight: 0.1
        entropy_growth: 1.67
        prior_weight: 0.0325
        prior_growth: 1.2
      yaleb:
        width: 100
        branch_width: 100
        layers: [100, 100]
        linear: true
        entropy_weight: 1
        entropy_growth: 2
        prior_weight: 0.001
        prior_growth: 1.1
  - {name: neither, kind: orthogonal, entropy: false, priors: none, tasks: *by_task}
  - {name: entropy-only, kind: orthogonal, priors: none, tasks: *by_task}
  - {name: priors-only, kind: orthogonal, entropy: false, tasks: *by_task}
  - {name: same-priors, kind: orthogonal, priors: same, tasks: *by_task}
  - name: sensitivity
    kind: orthogonal
    tasks: [adult]
    sweeps:
      - {entropy_weight: [0.1, 0.55, 1], prior_weight: [0.01, 0.037, 0.0633, 0.09]}
      - {entropy_growth: [1, 1.33, 1.66, 2], prior_growth: [0.8, 1.1, 1.4, 1.7]}

seeds: [0, 1, 2, 3, 4]

training:
  optimizer: adam
  weight_decay: 5.0e-4
  max_gradient_norm: null
  min_rows_per_value: 2
  evaluations: 20
  patience: 5
  accuracy_margin: 0.005
  snapshot_rows: 4000
