# The published settings. Those marked * are not in the paper.
base: cpu
index:
  dense: true
  encoder: google-bert/bert-base-uncased
model:
  pretrained: openai-community/gpt2-medium
  start: random
  encoder: {blocks: 4, width: 768, heads: 12}
  reconstructor: {blocks: 3, width: 256, heads: 4}
  dropout: 0.1  # *
  claim_words: 100
  article_words: 300
training:
  batch: 32  # *
  warm_up: 1 epoch  # *
  stage1: 4 epochs
  stage2: 2 epochs
  early_step: 20000
  rates: {encoder: 1.0e-3, decoder: 1.0e-5, tokens: 1.0e-5, reconstructor: 5.0e-5}
  reconstruction_weight: 0.001
  mask: 0.5
loop:
  zero: 2  # *
  betas: [0.9, 0.998]
  decay: false  # *
  checkpoint_minutes: 15  # *
sampling:
  temperature: 1
  top_p: 0.9
  tokens: 400  # * about 300 words
detector:
  training_pairs: 300
  test_pairs: 300
  roberta:
    pretrained: FacebookAI/roberta-base
    tokens: 300
    epochs: 10
    patience: 3
    batch: 10
    rate: 5.0e-5
    labelled_texts: 100000  # *
    human_articles: 20000  # *
    calibration_articles: 5000  # *
    calibration_words: 800  # *
  factgen:
    state: 1
    tail: 0
    epochs: 3  # *
    decoder_rate: 5.0e-5  # *
    calibration_words: 800  # *
evaluation:
  articles: 20000  # the whole test split
stance:
  pretrained: FacebookAI/roberta-base
  pairs_a_label: 100000
  tokens: 512  # *
  epochs: 3  # *
  rate: 2.0e-5  # *
rater:
  kind: encoder
  mask_outlets: false
  encoder:
    pretrained: FacebookAI/roberta-large
    tokens: 512  # *
    epochs: 4
    batch: 32
    rate: 2.0e-5
    epsilon: 1.5e-8
    windows: false
    pooling: votes
    balance: back-translation
