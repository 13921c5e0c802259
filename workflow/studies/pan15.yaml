# All eight methods on real tweets, on a laptop: predict a mention, and hide the author's gender.
# You must supply PAN15: see docs/reference/data.md.
tasks: [pan15-gender]

encoders:
  - name: gru
    layers: 1
    token_width: 64
    hidden_width: 64
    vocabulary_size: 4000
    pooling: mean
    max_length: 40

# The measures differ in scale, so each has its own λ, from mild to strong.
regularizers:
  - none
  - {name: adv, weights: [0.3, 1, 3]}
  - {name: mi, weights: [0.1, 0.3, 1]}
  - {name: w, weights: [0.3, 3, 15]}
  - {name: j, weights: [0.001, 0.01, 0.05]}
  - {name: fr, weights: [0.01, 0.03, 0.1]}
  - {name: mmd, weights: [0.3, 1, 3]}
  - {name: sd, weights: [0.03, 0.3, 1]}

seeds: [0]

training:
  steps: 300
  warmup_steps: 30
  learning_rate: 0.003
  evaluations: 5
  snapshot_rows: 2000

# As in Colombo et al., each row is probed alone. The report still gives a group's rows together.
probes: {linked: false}
