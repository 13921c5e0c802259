# Any key can also follow --config on the command line. See docs/configuration.md.

study: demo       # demo, sotu, or the path of a study file
results: results  # the store, and one folder for each study
mirror: null      # a folder laid out as <data set>/<file>, used in place of downloads
device: auto      # auto, cpu or cuda

# These lists narrow or replace an axis of the study:
# tasks: [person-era]
# encoders: [gru]
# regularizers: [none, w, sd]
# weights: [0.1, 1]
# seeds: [0, 1, 2]
