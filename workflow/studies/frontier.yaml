# Our methods and their strongest rivals, all 16 wide, trained alike, and at two λ each.
tasks:
  - {name: person-era, other_label: modal}
  - {name: adult, other_label: employer}

encoders:
  - name: gru
    width: 16
    layers: 1
    token_width: 32
    hidden_width: 32
    vocabulary_size: 4000
    pooling: mean
    training: {steps: 500, warmup_steps: 40, learning_rate: 0.01, batch_size: 128}
    tasks: [person-era]
  - name: mlp
    width: 16
    training: {steps: 1000, learning_rate: 0.005, weight_decay: 0.3, batch_size: 512}
    tasks: [adult]
  - name: frozen MiniLM
    kind: transformer
    model: sentence-transformers/all-MiniLM-L6-v2
    frozen: true
    width: 16
    training: {steps: 1000, warmup_steps: 40, learning_rate: 0.002, weight_decay: 0.3, batch_size: 512}
    tasks: [person-era]

regularizers:
  - {name: none, encoder: {width: null}}
  - {name: none-16, kind: none}
  - {name: guided, weights: [4, 10]}
  - {name: wmmd, weights: [5, 10]}
  # Like ours, these two compare the attribute's values inside each label.
  - {name: sd, weights: [1, 3], within_label: true}
  - {name: w, weights: [3, 10], within_label: true}
  - {name: adv, weights: [1, 3]}
  - leace

seeds: [0, 1, 2]

training: {cooldown: 0.5, evaluations: 5, snapshots: 0, snapshot_rows: 3000, early_steps: []}

# As in Colombo et al., each row is probed alone. The report still gives a group's rows together.
probes: {linked: false}
