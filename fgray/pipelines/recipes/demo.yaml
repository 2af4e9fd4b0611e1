# Every stage in a few minutes. It shows that they work, and measures nothing.
base: cpu
index:
  dense: true
training:
  warm_up: 6 steps
  stage1: 14 steps
  stage2: 8 steps
  validation_articles: 16
sampling:
  tokens: 80
detector:
  training_pairs: 16
  test_pairs: 16
  calibration_articles: 16
  fpr: 0.1
  epochs: 2
