format_version: 1
notes: [notes.jsonl]
model: base
pretrain:
  batch_size: 2
  max_steps: 4
  learning_rate: 0.01
  dropout: 0
