# The variants that the paper tried and rejected (appendix D.2), on the demo's task and encoder.
tasks: [person-era]

encoders:
  - {name: gru, layers: 1, token_width: 32, hidden_width: 32, vocabulary_size: 4000, pooling: mean}

regularizers:
  - none
  - mine
  - mmd-closed-form
  - mmd-laplacian
  - {name: hausdorff, kind: "hausdorff.py:Hausdorff", options: {epsilon: 0.05}}

weights: [0.1, 1, 10]

training: {steps: 500, warmup_steps: 40, learning_rate: 0.01, batch_size: 128, snapshot_rows: 2000}

# As in Colombo et al., each row is probed alone. The report still gives a group's rows together.
probes: {linked: false}
