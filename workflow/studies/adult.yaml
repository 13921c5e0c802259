# The methods of both papers on one table, under one audit: predict income, and hide sex.
tasks: [adult]

encoders: [mlp]

regularizers:
  - none
  - {name: adv, weights: [1, 3]}
  - {name: mi, weights: [0.3, 1]}
  - {name: w, weights: [1, 10]}
  - {name: j, weights: [0.01, 0.1]}
  - {name: fr, weights: [0.03, 0.1]}
  - {name: mmd, weights: [1, 5]}
  - {name: sd, weights: [0.3, 1]}
  - orthogonal
  # Its code has 2 dimensions and the others' 64. These two show what that alone does.
  - {name: orthogonal-64, kind: orthogonal, width: 64}
  - {name: neither, kind: orthogonal, entropy: false, priors: none}

seeds: [0]

training:
  steps: 2000
  batch_size: 128
  evaluations: 5
  accuracy_margin: 0.005
  snapshot_rows: 1000
