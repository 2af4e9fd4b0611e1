# The paper's sizes and schedule, with the warm start.
base: paper
index:
  encoder: sentence-transformers/all-MiniLM-L6-v2
model:
  start: warm
training:
  early_step: null
  rates: {encoder: 5.0e-5, decoder: 5.0e-5, tokens: 5.0e-5, reconstructor: 5.0e-5}
loop:
  decay: true
detector:
  factgen: {state: 0.25, tail: 1}
rater:
  kind: blend
  mask_outlets: true
