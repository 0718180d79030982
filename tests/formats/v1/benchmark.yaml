format_version: 1
labels: {train: notes.jsonl, dev: notes.jsonl, within: notes.jsonl}
seeds: 1
models: [{model: cnn, finetune: {epochs: 20, hidden_size: 4, embedding_size: 4, kernel_size: 3, learning_rate: 0.05, dropout: 0, crf: true}}]
