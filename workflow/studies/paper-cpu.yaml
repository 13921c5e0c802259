# The grid of Colombo et al. at a laptop's scale. You must supply PAN15: see docs/reference/data.md.
tasks: [person-era, pan15-gender]

# Both end in a linear layer of one width, whose scale is free.
encoders:
  - name: gru
    layers: 1
    token_width: 32
    hidden_width: 32
    vocabulary_size: 4000
    pooling: mean
    width: 64
    training: {steps: 500, warmup_steps: 40, batch_size: 128, learning_rate: 0.01}
  - name: bert-tiny
    kind: transformer
    model: google/bert_uncased_L-2_H-128_A-2
    max_length: 40
    width: 64
    training: {steps: 200, warmup_steps: 15, batch_size: 64, learning_rate: 0.001}

# In so few steps a strong penalty would stop the task from being learned, so λ rises slowly.
# `w`, `mmd` and `sd` are too weak at the paper's λ, so their five start higher.
regularizers:
  - none
  - {name: adv, ramp: 0.9}
  - {name: mi, ramp: 0.9}
  - {name: w, ramp: 0.9, weights: [0.1, 1, 10, 100, 1000]}
  - {name: j, ramp: 0.9}
  - {name: fr, ramp: 0.9}
  - {name: mmd, ramp: 0.9, weights: [0.01, 0.1, 1, 10, 100]}
  - {name: sd, ramp: 0.9, weights: [0.01, 0.1, 1, 10, 100]}
weights: [0.001, 0.01, 0.1, 1, 10]
seeds: [0]

training:
  cooldown: 0.5
  selection: last  # An earlier step may be more accurate only because λ had not yet risen.
  evaluations: 5
  snapshot_rows: 1500

# As in Colombo et al., each row is probed alone. The report still gives a group's rows together.
probes: {linked: false, diagnosis: {}}
