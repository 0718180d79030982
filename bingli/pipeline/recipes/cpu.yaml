# A small run for a machine without a GPU. `bingli plan` says how long its pretraining will take.
# Paths count from this file. Any flag of a stage is a key in its section: see `bingli pretrain --help`.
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

surrogates: false               # true trains a de-identifier and pretrains on its surrogates; or name one's folder
canaries: []                    # such as [1, 4, 16]: made-up records planted that often, for `bingli audit`

corpus:
  text_field: []                # the columns that hold the note, if they have no usual name

tokenize:
  lexicon: []                   # files of terms to mask as whole words

pretrain:
  batch_size: 8
  max_steps: 200
  heldout_share: 0.05            # `bingli audit` compares with these patients

finetune:
  epochs: 5
  learning_rate: 1.0e-4
