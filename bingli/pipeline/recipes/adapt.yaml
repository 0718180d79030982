# Adapt a whole BERT to your notes, and find out what it is worth. It is meant for a GPU: without one, use
# `bingli init --recipe cpu`. `bingli plan` says how long the pretraining will take.
# Paths are relative to this file. Any flag of a stage is a key in its section: see `bingli pretrain --help`.
format_version: 1

notes: [notes]                  # files, folders or globs of raw notes

labels:                         # annotated JSON Lines; remove this section to stop after pretraining
  train: labels/train.jsonl
  dev: labels/dev.jsonl
  within: [labels/test.jsonl]   # test sets from the same hospital
  cross: []                     # test sets from other hospitals

model: google-bert/bert-base-chinese
seed: 0
seeds: 5                        # how many times each model is fine-tuned
corpus_shares: []               # such as [0.5]: also pretrain on half of the notes, to see if more would help

surrogates: false               # true replaces PHI with surrogates before pretraining; or give a de-identifier's folder
canaries: []                    # such as [1, 4, 16]: plant synthetic records that many times, for `bingli audit`

corpus:
  text_field: []                # the columns that hold the note, if their names are not recognised

tokenize:
  lexicon: []                   # files of terms to mask as whole words

pretrain:
  batch_size: 32
  epochs: 5
  schedule: wsd                 # to train longer, set max_steps and run again with --overwrite
  warmup_share: 0.05
  mask_rate: 0.3
  dropout: 0
  heldout_share: 0.05           # `bingli audit` uses the held-out patients as its control group
  heldout_tokens: 20000

finetune:
  epochs: 5
  min_steps: 200                # enough to converge on a few notes
  dropout: 0.1                  # for both checkpoints alike

# To see how many labels the checkpoint saves:
# benchmark:
#   label_budget: [25, 100]
