# A rehearsal of `paper` in about an hour on one GPU: both encoders and all methods, 30 short runs.
tasks:
  - {name: moji, max_rows: 40000}  # DIAL's sentiment task, from a download of 94 MB.

encoders:
  - name: gru
    tokenizer: google-bert/bert-base-uncased
    training: {steps: 2000, learning_rate: 1.0e-3}
  - name: bert
    training: {steps: 1000, learning_rate: 2.0e-5}

regularizers: [none, adv, mi, w, j, fr, mmd, sd]
weights: [0.1, 10]  # The paper's usual best for BERT, and for the BiGRU.
seeds: [0]

training:
  warmup_steps: 150
  evaluations: 5
  snapshot_rows: 3000

# As in Colombo et al., each row is probed alone. The report still gives a group's rows together.
probes: {linked: false}
