# The task of `pan15`, with a small pretrained BERT that is fine-tuned on a CPU.
tasks: [pan15-gender]

encoders:
  - {name: bert-tiny, kind: transformer, model: google/bert_uncased_L-2_H-128_A-2, max_length: 40}

regularizers:
  - none
  - {name: mmd, weights: [0.1, 1]}
  - {name: sd, weights: [0.01, 0.1]}

seeds: [0]

training:
  steps: 150
  warmup_steps: 15
  learning_rate: 5.0e-4
  evaluations: 5
  snapshot_rows: 1000

# As in Colombo et al., each row is probed alone. The report still gives a group's rows together.
probes: {linked: false}
