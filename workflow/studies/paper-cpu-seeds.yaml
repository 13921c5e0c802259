# The BiGRU of `paper-cpu` at each method's best λ and three seeds. The two share their first seed.
tasks: [person-era, pan15-gender]

encoders:
  - name: gru
    layers: 1
    token_width: 32
    hidden_width: 32
    vocabulary_size: 4000
    pooling: mean
    width: 64
    training: {steps: 500, warmup_steps: 40, batch_size: 128, learning_rate: 0.01}

# The λ at which the paper's probe reads least on validation rows, for at most 0.05 of accuracy.
regularizers:
  - none
  - {name: adv, ramp: 0.9, tasks: {person-era: {weights: [10]}, pan15-gender: {weights: [0.01]}}}
  - {name: mi, ramp: 0.9, tasks: {person-era: {weights: [10]}, pan15-gender: {weights: [0.01]}}}
  - {name: w, ramp: 0.9, tasks: {person-era: {weights: [1000]}, pan15-gender: {weights: [100]}}}
  - {name: j, ramp: 0.9, tasks: {person-era: {weights: [0.1]}, pan15-gender: {weights: [0.1]}}}
  - {name: fr, ramp: 0.9, tasks: {person-era: {weights: [0.1]}, pan15-gender: {weights: [0.1]}}}
  - {name: mmd, ramp: 0.9, tasks: {person-era: {weights: [10]}, pan15-gender: {weights: [10]}}}
  - {name: sd, ramp: 0.9, tasks: {person-era: {weights: [100]}, pan15-gender: {weights: [10]}}}
seeds: [0, 1, 2]

training:
  cooldown: 0.5
  selection: last  # An earlier step may be more accurate only because λ had not yet risen.
  evaluations: 5
  snapshot_rows: 1500

# As in Colombo et al., each row is probed alone. The report still gives a group's rows together.
probes: {linked: false, diagnosis: {}}
