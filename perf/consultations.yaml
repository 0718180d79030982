# The run behind docs/results.md. It expects the data sets named there in a `data` folder beside this file.
format_version: 1
title: Consultations and dialogues
remark: >-
  The test hospitals are fictitious: their notes are model-written and model-labelled, and denser in PHI than real
  ones. These scores do not predict real ones and are not comparable with published figures.
notes: [data/public/consultations, data/public/dialogues]
labels:
  train: data/hospitals/east-train.jsonl
  dev: data/hospitals/east-dev.jsonl
  within: [data/hospitals/east-test.jsonl]
  cross: [data/hospitals/south.jsonl, data/hospitals/island.jsonl]
model: google-bert/bert-base-chinese
corpus:
  text_field: [title, ask, answer, text]
  without: [template]
tokenize:
  lexicon: [data/public/lexicon/THUOCL_medical.txt]
  add_characters: 0
pretrain:
  batch_size: 8
  max_steps: 92
  learning_rate: 5.0e-5
  heldout_tokens: 30000
finetune:
  epochs: 4
