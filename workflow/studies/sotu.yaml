# Both State of the Union tasks, the paper's five λ and three seeds: 216 models.
tasks: [person-era, era-party]

# The encoder and its training are the demo's, so the two studies share models.
encoders:
  - name: gru
    layers: 1
    token_width: 32
    hidden_width: 32
    vocabulary_size: 4000
    pooling: mean

regularizers: [none, adv, mi, w, j, fr, mmd, sd]
weights: [0.001, 0.01, 0.1, 1, 10]
seeds: [0, 1, 2]

training:
  steps: 500
  warmup_steps: 40
  learning_rate: 0.01
  batch_size: 128
  snapshot_rows: 2000

# As in Colombo et al., each row is probed alone. The report still gives a group's rows together.
probes: {linked: false}
