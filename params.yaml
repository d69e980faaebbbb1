# Every setting of the compendium. A section's values are those of the standard profile;
# its `paper:` and `smoke:` entries replace some of them in those profiles.
profile: standard  # standard, paper or smoke

# ---- Bridge damage ----

beam:
  seed: 1
  undamaged: 50  # records
  per_damage_level: 10
  noise: 0.1  # sensor noise, as a fraction of the signal's standard deviation
  smoke: {undamaged: 24, per_damage_level: 4}

denoising:  # the paper's wavelet thresholding, for a standardised signal
  wavelet: db4
  level: 4
  threshold: 2
  alpha: 5
  beta: 3

threshold_search:
  trials: 40
  exponents: [1, 10]  # the search range of alpha and beta
  seed: 0
  paper: {trials: 200}
  smoke: {trials: 3}

windows:
  rows_per_class: 6000
  threshold_unit: noise  # the denoising threshold counts standard deviations of the noise, or of the signal
  window: 1142
  step: 1
  n_peaks: 2
  distinct: false  # true takes the second spectral peak instead of the second largest FFT bin
  test_share: 0.2
  unseen_step: 48  # samples between the windows of held-out records
  seed: 0
  smoke: {step: 24, unseen_step: 400}

networks:
  components: 3
  width: 64
  epochs: 100
  pretrain_epochs: 2  # per layer of the DAE
  learning_rate: 1e-3
  batch_size: 128
  seed: 0
  paper: {pretrain_epochs: 10}
  smoke: {epochs: 3, pretrain_epochs: 1}

feature_choices:  # Tables 6 to 8
  epochs: 100  # Tables 6 and 7; PCA overtakes LDA only after about 20
  select_fold: false  # true trains a model per fold for Table 6 and tests the best, as the paper does
  folds: 5
  dimensions: [3, 6, 12, 21]
  dimension_epochs: 8  # Table 8
  paper: {select_fold: true, dimensions: [3, 6, 9, 12, 15, 18, 21], dimension_epochs: 100}
  smoke: {epochs: 1, select_fold: true, folds: 2, dimensions: [3], dimension_epochs: 1}

algorithms:  # Figure 10
  networks: [BP, BiLSTM, Transformer, GTN]
  rows: 6000  # training rows
  epochs: 30
  raw_rows: {BP: 28800, BiLSTM: 6000, Transformer: 6000, GTN: 6000}  # the last three are slow
  raw_epochs: 20
  trials: 10
  paper: {rows: 28800, epochs: 100, raw_epochs: 100, raw_rows: {BP: 28800, BiLSTM: 28800, Transformer: 28800, GTN: 28800}, trials: 50}
  smoke: {networks: [BP], rows: 300, epochs: 1, raw_epochs: 1, trials: 2}

transfer:  # Table 9
  networks: [CNN, LSTM, DAE]
  source_epochs: 10
  frozen_epochs: 8
  epochs: 16
  learning_rate: 1e-4
  paper: {source_epochs: 100, frozen_epochs: 50, epochs: 100}
  smoke: {networks: [CNN], source_epochs: 1, frozen_epochs: 1, epochs: 1}

cable_stayed:
  normal_rows: 19118
  abnormal_rows: 4882
  control_runs: 30  # per state, to train the positive control
  fresh_runs: 30  # per state
  epochs: 10
  seed: 4
  paper: {epochs: 100}
  smoke: {fresh_runs: 3, control_runs: 4, epochs: 1}

leakage:
  records_per_class: 8  # the placebo (negative control) needs six times as many undamaged records
  step: 4
  folds: 4
  epochs: 25
  deals: 20  # random assignments of the placebo labels
  overlap_steps: [4, 16, 64, 256, 571, 1142]
  paper: {step: 1, epochs: 100}
  smoke: {records_per_class: 4, step: 128, folds: 2, epochs: 1, deals: 2, overlap_steps: [128, 1142]}

replicates:  # independent repeats of the CNN's held-out score
  sets: 6  # of new records, each as large as the audit's
  seed: 7002
  network_seeds: 3
  smoke: {sets: 1, network_seeds: 1}

modal_analysis:
  records: 20
  seed: 13
  smoke: {records: 2}

modal:
  components: 24
  fresh_seed: 2027
  fresh_records: 1200
  sweep_records: 300
  sensors: [4, 8, 16, 47]
  noise: [0.1, 0.2, 0.4]
  smoke: {fresh_records: 24, sweep_records: 24, sensors: [8, 47], noise: [0.1]}

detection:
  false_alarm_rate: 0.05
  calibration_sets: 20
  calibration_records: 50
  fresh_undamaged: 200
  fresh_per_level: 50
  moved_cracks: [30, 82, 110]  # finite element nodes, of 144
  gain_error: 0.05  # relative calibration error of one faulty sensor
  seed: 4000
  smoke: {calibration_sets: 2, calibration_records: 20, fresh_undamaged: 10, fresh_per_level: 4}

beam_comparison:  # the paper's CNN, a plain baseline and ours
  seed: 7000  # no method was developed on it
  test_records: 300
  window_step: 16
  epochs: 60
  smoke: {test_records: 12, window_step: 400, epochs: 1}

# ---- Retrofit ----

railway:
  archive: data/kw51  # directory of the measured KW51 files; if it is empty, records are simulated
  seed: 2
  records_per_day: {ambient: 2, passage: 2}
  shift: 1  # scale factor of the measured retrofit's frequency shifts
  drift: 0.001  # slow relative change of each natural frequency that temperature does not explain
  paper: {records_per_day: {ambient: 11.5, passage: 3.5}}
  smoke: {records_per_day: {ambient: 0.3, passage: 0.3}}

spectra:
  segment: 512  # samples per Welch segment: 25 s
  block_weeks: 2  # length of the time blocks that are held out together

baselines:  # the paper's sections 3.2 to 3.4
  trees: 40
  tsne_rows: 800
  seed: 0
  paper: {trees: 100, tsne_rows: 5000}
  smoke: {trees: 5, tsne_rows: 60}

dbn:
  layers: [128, 256, 512, 1024]
  pretrain_epochs: 2
  epochs: 10
  learning_rate: 1e-3
  gaussian_rate: 0.01
  bernoulli_rate: 0.1
  batch_size: 128
  random_state: 0
  paper: {pretrain_epochs: 10, epochs: 100}
  smoke: {layers: [16, 32], pretrain_epochs: 1, epochs: 2}

grid_search:
  depths: [2, 3, 4]
  learning_rates: [1e-2, 1e-3, 1e-4]
  pretrain_epochs: [1, 2, 5]
  epochs: [6, 10, 20]
  rows: 640  # training rows
  kinds: [passage]
  long_updates: 1000  # gradient updates for each learning rate, with the paper's network
  paper: {pretrain_epochs: [10, 20, 50], epochs: [30, 50, 100], rows: 24000, kinds: [ambient, passage], long_updates: 20000}
  smoke: {depths: [1, 2], pretrain_epochs: [1], epochs: [1], rows: 128, long_updates: 4}

cross_validation:
  folds: 5
  block_folds: 3
  shown_pretrain_epochs: 10
  rows: 2560  # null uses all rows
  dense_frequencies: [500, 1000]
  dense_folds: 3
  noise: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]
  seed: 0
  paper: {rows: null, dense_folds: 5}
  smoke: {folds: 2, dense_frequencies: [500]}

retrofit_audit:
  folds: 3
  rows: 1344
  labels: 64
  label_seeds: 3
  label_steps: 200  # fine-tuning updates, for any number of labels
  pretrain_updates: 2000  # per RBM, about as many as the paper's
  paper: {folds: 5, rows: null, label_seeds: 5, label_steps: 400}
  smoke: {rows: 300, labels: 16, label_seeds: 2, label_steps: 2, pretrain_updates: 2}

tracking:
  commissioning_days: 28  # used to identify the modes, and never scored
  folds: 2
  dbn_epochs: 15
  tolerance: 0.005  # a smaller relative change of frequency counts as drift; 5 times railway.drift
  drifts: [0, 0.001, 0.003]  # the values of railway.drift at which the placebo is scored
  drift_seeds: 3  # twins per value
  permutations: 19  # of the audit that runs the time test; 0 skips both
  twin_seeds: 40
  shifts: [1, 0.5, 0.25, 0.1, 0]
  sweep_every: 2  # the sweeps over drifts and shifts use every n-th record
  paper: {folds: 5, dbn_epochs: 100, sweep_every: 1}
  smoke: {shifts: [1, 0], dbn_epochs: 2, twin_seeds: 2, drifts: [0.001], drift_seeds: 1, permutations: 0}

# ---- Underwater concrete ----

concrete:
  seed: 3
  dives: 24  # each with different concrete, lighting and turbidity
  per_class: 10  # images of each of the four classes, per dive
  per_novel: 4  # images of sound concrete, and of exposed bars, per dive
  smoke: {dives: 5, per_class: 4, per_novel: 2}

glcm:
  region: 128  # pixels
  median: 3
  distance: 5
  levels: 128

criterion:  # the triangle algorithm's sweep
  distances: [1, 2, 3, 4, 5, 6]
  levels: [8, 16, 32, 64, 128, 256]

som:
  rows: 8
  columns: 8
  steps: 200
  radius: 8  # initial neighbourhood radius; the paper's Table 3 gives 3, which leaves part of the map untrained
  neighbourhood: bubble
  schedule: linear  # or inverse
  learning_rate: 0.2
  decay_steps: 1000
  init: 0.125  # or uniform, or samples
  scale: true
  random_state: 0

texture_test:
  steps: [10, 50, 100, 200, 500, 1000]
  folds: 4
  seed: 0

texture_audit:
  seeds: 30
  shuffles: 20
  images_per_condition: 48
  turbidity: [0.1, 0.5, 0.8]
  lamp_elevation: [15, 50, 85]
  rotation: [0, 22.5, 45, 90]
  scale: [0.8, 1, 1.25, 1.6]
  paper: {seeds: 100, shuffles: 100, images_per_condition: 200}
  smoke: {seeds: 2, shuffles: 2, images_per_condition: 4}

crack_masks:
  images: 40  # per turbidity
  turbidities: [0, 0.3, 0.5, 0.7, 0.85]
  widths: [1, 1.5, 2, 3, 5, 8]
  blurs: [0.6, 1.5]  # lens blur, in pixels
  seed: 8  # the pretrained model was trained with other seeds
  smoke: {images: 5, turbidities: [0, 0.7], widths: [3]}

damage_map:
  walls: 2
  shape: [900, 1200]
  defects: 8  # per wall
  overlap: 0.5
  seed: 5
  paper: {walls: 10}
  smoke: {walls: 1, shape: [320, 480], defects: 1}

texture_comparison:  # in field conditions
  seed: 7100
  dives: 20
  per_class: 6
  smoke: {dives: 5, per_class: 2}

cracks:  # the measured photographs
  test_share: 0.3334  # fraction of the photographs in the test set, which is scored once
  seed: 0

# ---- Your own data ----

own_model:  # the notebook "Test your own model"
  records: 18
  seed: 6
  smoke: {records: 12}

your_data:
  folder: null  # the data directory, with a subdirectory per label
  fs: null  # sampling rate in Hz, if the files do not state it
  channels: null  # the channels to read, as a list or a comma-separated string; null reads all
  method: null  # the only method to evaluate; null compares all
  folds: 5  # of the grouped cross-validation
  inner_folds: 3  # of the nested cross-validation that selects the method in each fold
  permutations: 99  # of the permutation test; p = 0.05 needs at least 19
  false_alarm_rate: 0.05  # of the novelty detector for a single label
  in_line: false  # true if the channels are ordered by position along a member
  show_images: true  # include sample images in the report
  note: null  # a caution to print with the verdict
  n_jobs: null  # worker processes, or -1 for one per core; null uses threads, or processes above 500 files
  scheduler: null  # address of a Dask scheduler
  seed: 0
  smoke: {folds: 3, inner_folds: 2, permutations: 39}
