# Why the measures of Colombo et al. seem to act, or do not. Read the table `diagnosis`.
tasks:
  - person-era
  - {name: a quarter, kind: person-era, max_rows: 7500}

# The BiGRU of `paper-cpu`.
encoders:
  - {name: gru, layers: 1, token_width: 32, hidden_width: 32, vocabulary_size: 4000, pooling: mean, width: 64}

regularizers:
  - none
  # The rows that a measure sees. On a quarter of the data, they also show learning by rote.
  - {name: mmd, ramp: 0.5, weights: [20], tasks: [person-era]}
  - {name: mmd on 512 rows, kind: mmd, ramp: 0.5, weights: [20], rows: 512}
  # Shrinking, with and without a last layer of free scale.
  - {name: sd, ramp: 0.9, weights: [100], tasks: [person-era]}
  - {name: none with no projection, kind: none, encoder: {width: null}, tasks: [person-era]}
  - {name: sd with no projection, kind: sd, ramp: 0.9, weights: [100], encoder: {width: null}, tasks: [person-era]}

seeds: [0, 1]

training:
  steps: 500
  warmup_steps: 40
  batch_size: 128
  learning_rate: 0.01
  cooldown: 0.5
  selection: last
  evaluations: 1
  snapshots: 0
  snapshot_rows: 1500

probes: {linked: false, diagnosis: {}}
