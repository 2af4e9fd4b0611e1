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
  tokens: 100
detector:
  fpr: 0.1
  training_pairs: 19
  test_pairs: 10
  factgen: {human_articles: 19, calibration_words: 100}
evaluation:
  articles: 8
  stance: null
  tagger: null
