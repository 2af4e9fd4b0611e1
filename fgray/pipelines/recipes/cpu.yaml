# A laptop: sized for under 45 minutes on 2 cores with native bf16.
seed: 0
index:
  dense: false
  encoder: sentence-transformers/all-MiniLM-L6-v2
model:
  pretrained: distilbert/distilgpt2
  start: warm
  encoder: {blocks: 2, width: 256, heads: 4}
  reconstructor: {blocks: 3, width: 256, heads: 4}
  dropout: 0
  claim_words: 100
  article_words: 300
training:
  batch: 4
  warm_up: 50 steps
  stage1: 180 steps
  stage2: 80 steps
  facts_from: stage2
  early_step: null
  rates: {encoder: 2.0e-4, decoder: 1.0e-4, tokens: 0, reconstructor: 2.0e-4}
  reconstruction_weight: 0.001
  mask: 0.5
  validation_articles: 300
loop:
  micro_batch: 8
  precision: auto
  zero: 1
  betas: [0.9, 0.998]
  epsilon: 1.0e-8
  clip: 1.0
  ramp: 0.03
  decay: true
  checkpoint_minutes: 4
sampling:
  temperature: 0.8  # at 1, so small a decoder often strays from the claim; lower, it repeats itself
  top_p: 0.9
  tokens: 200
detector:
  fpr: 0.01
  training_pairs: 300
  test_pairs: 300
  test_share: 0.1
  blend:
    labelled_texts: 12000
    human_articles: 2000
    calibration_articles: 3000
    calibration_words: 800
    pretrained: distilbert/distilroberta-base
    layers: 3
  ngram:
    labelled_texts: 100000
    human_articles: 20000
    calibration_articles: 20000
    calibration_words: 800
  roberta:
    labelled_texts: 2000
    human_articles: 500
    calibration_articles: 500
    calibration_words: 400
    pretrained: distilbert/distilroberta-base
    tokens: 300
    epochs: 2
    patience: 3
    batch: 10
    rate: 5.0e-5
  curvature:
    labelled_texts: 2000
    human_articles: 500
    calibration_articles: 500
    calibration_words: 400
    pretrained: openai-community/gpt2
  factgen:
    labelled_texts: 1000
    human_articles: 300
    calibration_articles: 300
    calibration_words: 200
    state: 0.25
    tail: 1
    epochs: 1
    batch_pairs: 4
    decoder_rate: 1.0e-4
    head_rate: 1.0e-3
evaluation:
  articles: 100
  split: test
  stance: cross-encoder/nli-MiniLM2-L6-H768
  tagger: en_core_web_sm
  unmarked: false
stance:
  pretrained: cross-encoder/ms-marco-MiniLM-L6-v2
  pairs_a_label: 3500
  tokens: 128
  epochs: 1
  patience: 1
  batch: 16
  rate: 1.0e-4
rater:
  kind: blend
  mask_outlets: true
  blend:
    pretrained: distilbert/distilroberta-base
    layers: 3
    words: 600
  encoder:
    pretrained: sentence-transformers/all-MiniLM-L6-v2
    tokens: 128
    epochs: 2
    patience: 1
    batch: 16
    rate: 1.0e-4
    epsilon: 1.5e-8
    windows: true
    pooling: probabilities
    balance: weights
    translation:
      model: Helsinki-NLP/opus-mt-{source}-{target}
      words: 400
