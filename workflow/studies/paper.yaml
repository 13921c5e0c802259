# Colombo et al. 2022 with the settings of its appendix D: 280 models and 8 baselines a seed.
# docs/reference/studies.md lists what the paper leaves open. You must supply PAN16: see docs/reference/data.md.
tasks: [dial-sentiment, dial-mention, pan16-age, pan16-gender]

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
