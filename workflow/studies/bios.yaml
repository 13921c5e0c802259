# Bias in Bios as fairlib sets it up: official splits, unbalanced, an MLP on frozen BERT, 5 seeds.
tasks: [bios]

encoders:
  - {name: bert, frozen: true, pooling: mean, top_layers: [256, 128]}

regularizers:
  - none
  - adv
  - mi
  - w
  - mmd
  - sd
  # Profession and gender are correlated, and the TPR gap compares genders within a profession.
  - {name: mmd within labels, kind: mmd, within_label: true}

weights: [0.1, 1, 10]
seeds: [0, 1, 2, 3, 4]

training:
  steps: 5000
  warmup_steps: 200
  batch_size: 256  # Room for both genders in many of the 28 professions.
  snapshot_rows: 10000
