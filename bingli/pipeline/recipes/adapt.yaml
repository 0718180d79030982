# A small run for a machine without a GPU. `bingli plan` says how long its pretraining will take.
# Paths are relative to this file. Any flag of a stage is a key in its section: see `bingli pretrain --help`.
format_version: 1

notes: [notes]                  # files, folders or globs of raw notes

labels:                         # annotated JSON Lines; remove this section to stop after pretraining
  train: labels/train.jsonl
  dev: labels/dev.jsonl
  within: [labels/test.jsonl]   # test sets from the same hospital
  cross: []                     # test sets from other hospitals

model: google-bert/bert-base-chinese
layers: 4
seed: 0

surrogates: false               # true replaces PHI with surrogates before pretraining; or give a de-identifier's folder
canaries: []                    # such as [1, 4, 16]: plant synthetic records that many times, for `bingli audit`

corpus:
  text_field: []                # the columns that hold the note, if their names are not recognised

tokenize:
  lexicon: []                   # files of terms to mask as whole words

pretrain:
  batch_size: 8
  max_steps: 200
  heldout_share: 0.05           # `bingli audit` uses the held-out patients as its control group

finetune:
  epochs: 5
  learning_rate: 1.0e-4
