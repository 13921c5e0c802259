# Our three methods and the eight of Colombo et al., on sentences of the State of the Union addresses.
tasks: [person-era]

encoders:
  # Far smaller than the paper's BiGRU, whose sizes are the defaults.
  - name: gru
    layers: 1
    token_width: 32
    hidden_width: 32
    vocabulary_size: 4000
    pooling: mean
    width: 64  # A last linear layer, whose scale is free.

# The measures differ in scale, so each has its own λ. paper-cpu.yaml tries five.
regularizers:
  - none
  # wmmd and guided need a narrow embedding, which hides some of the attribute by itself.
  - {name: none-16, kind: none, encoder: {width: 16}}
  - {name: wmmd, weights: [10], encoder: {width: 16}}
  - {name: guided, weights: [4], ramp: 0.9, encoder: {width: 16}}
  # A ladder of balanced codes on the embedding of `none`. The poorest is the prediction alone.
  - {name: balanced-64, kind: balanced, rung: 1, codes: 64}
  - {name: balanced-16, kind: balanced, rung: 2, codes: 16}
  - {name: balanced-2, kind: balanced, rung: 3, codes: 2}
  - {name: adv, weights: [10], ramp: 0.9}
  - {name: mi, weights: [10], ramp: 0.9}
  - {name: w, weights: [1000], ramp: 0.9}
  - {name: j, weights: [0.1], ramp: 0.9}
  - {name: fr, weights: [0.1], ramp: 0.9}
  - {name: mmd, weights: [20], ramp: 0.5, rows: 384}
  - {name: sd, weights: [100], ramp: 0.9, encoder: {training: {snapshots: 5}}}

seeds: [0]

training:
  steps: 500
  warmup_steps: 40
  learning_rate: 0.01
  batch_size: 128  # Twice the paper's: the measures see less sampling noise.
  cooldown: 0.5
  selection: last  # An earlier step may be more accurate only because λ had not yet risen.
  evaluations: 5
  snapshot_rows: 1500
  snapshots: 0  # They serve the correlation alone, which says little at one λ. `sd` shows how it works.

# As in Colombo et al., each row is probed alone. The report still gives a group's rows together.
probes: {linked: false, diagnosis: {}}
