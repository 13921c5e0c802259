# The grid of `paper` on data that needs no step by hand. The two share their DIAL models.
# In place of PAN16: `bios` hides gender, and `person-era` is built like the mention task.
tasks: [dial-sentiment, dial-mention, bios, person-era]

encoders:
  - name: gru
    tokenizer: google-bert/bert-base-uncased
    layers: 2
    hidden_width: 128
    dropout: 0.2
    training: {steps: 30000, learning_rate: 1.0e-4}
  - name: bert
    training: {steps: 10000, learning_rate: 1.0e-5}

regularizers: [none, adv, mi, w, j, fr, mmd, sd]
weights: [0.001, 0.01, 0.1, 1, 10]
seeds: [0]

training:
  warmup_steps: 1000
  snapshot_rows: 10000

# As in Colombo et al., each row is probed alone. The report still gives a group's rows together.
probes: {linked: false}
