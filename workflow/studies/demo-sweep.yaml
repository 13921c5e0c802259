# The default study's methods on a BiGRU with no last linear layer, at two constant λ for each of Colombo et al.
tasks: [person-era]

encoders:
  # Far smaller than the paper's BiGRU, whose sizes are the defaults.
  - name: gru
    layers: 1
    token_width: 32
    hidden_width: 32
    vocabulary_size: 4000
    pooling: mean

# The measures differ in scale, so each has its own λ, from mild to strong.
regularizers:
  - none
  # Ours need a narrow embedding, which hides some of the attribute by itself.
  - {name: none-16, kind: none, encoder: {width: 16}}
  - {name: wmmd, weights: [10], encoder: {width: 16}}
  - {name: guided, weights: [4], ramp: 0.9, encoder: {width: 16}}
  # A ladder of balanced codes on the embedding of `none`. The poorest is the prediction alone.
  - {name: balanced-64, kind: balanced, rung: 1, codes: 64}
  - {name: balanced-16, kind: balanced, rung: 2, codes: 16}
  - {name: balanced-2, kind: balanced, rung: 3, codes: 2}
  - {name: adv, weights: [1, 3]}
  - {name: mi, weights: [0.3, 1]}
  - {name: w, weights: [15, 30]}
  - {name: j, weights: [0.01, 0.05]}
  - {name: fr, weights: [0.03, 0.1]}
  - {name: mmd, weights: [5, 9]}
  - {name: sd, weights: [0.3, 1.5]}

seeds: [0]

training:
  steps: 500
  warmup_steps: 40
  learning_rate: 0.01
  batch_size: 128  # Twice the paper's: the measures see less sampling noise.
  snapshot_rows: 2000

# As in Colombo et al., each row is probed alone. The report still gives a group's rows together.
probes: {linked: false}
