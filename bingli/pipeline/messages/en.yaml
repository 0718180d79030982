# The text of a run's report. Every file in this folder has the same keys and placeholders.
other_language: Chinese version
first_layers: ", first {layers} layer(s)"

# The conclusion
conclusion: Conclusion
next: What to try next
gain: "{difference} strict F1 (95% interval {low} to {high})"
gain_without_interval: "{difference} strict F1 (one patient, so there is no interval)"
adapted_better: "On {test}, the adapted checkpoint is better than the base: {gain}."
adapted_worse: "On {test}, the adapted checkpoint is worse than the base: {gain}."
adapted_unclear: "On {test}, there is no clear difference between the adapted checkpoint and the base: {gain}."
not_scored: The checkpoints were not scored on labelled test notes, so it is not known whether the adapted one is better.
corrected: >-
  An interval can exclude zero without a clear verdict, because only the verdict allows for the number of comparisons
  and for very few patients.
one_seed: This comes from one seed, and another seed may reverse it.
loss_falling: >-
  The held-out loss went from {before:.2f} to {after:.2f} in {steps:,} steps. It was still falling near the end: at step
  {step:,} it was {loss:.2f}.
loss_flat: >-
  The held-out loss went from {before:.2f} to {after:.2f} in {steps:,} steps. It was no longer falling near the end: at
  step {step:,} it was {loss:.2f}.
loss_rising: >-
  The held-out loss went from {before:.2f} to {after:.2f} in {steps:,} steps. It was rising near the end, from {loss:.2f}
  at step {step:,}, so the model has begun to overfit.
loss_unknown: >-
  The held-out loss went from {before:.2f} to {after:.2f} in {steps:,} steps. It was measured too rarely to tell whether
  it was still falling.
general_forgotten: On general text the loss rose from {before:.2f} to {after:.2f}, so the model has forgotten some of it.
general_kept: On general text the loss went from {before:.2f} to {after:.2f}, so there is no sign of forgetting.
replay_forgotten: >-
  On the older text the loss rose from {before:.2f} to {after:.2f}, so the model has forgotten some of it. A larger
  'pretrain.replay_share' would keep more.
replay_kept: On the older text the loss went from {before:.2f} to {after:.2f}, so there is no sign of forgetting.
snapshot_final: No snapshot is better on the dev set than the final checkpoint, which has {final} F1.
snapshot_earlier: The snapshot of step {step:,} is best on the dev set, with {best} F1. The final checkpoint has {final}.
budget_better: "With only {notes:,} labelled notes, the adapted checkpoint is better on {test}: {gain}."
budget_worse: "With only {notes:,} labelled notes, the adapted checkpoint is worse on {test}: {gain}."
budget_unclear: "With only {notes:,} labelled notes, there is no clear difference on {test}, so no clear saving of labels: {gain}."
saves: The base needs about {saved:,} more labelled notes to reach the same F1.
saves_all: The base does not reach that F1 even with all the labelled notes.
more_text_helps: >-
  More text would probably lower the loss further: it is {part:.2f} with {share}% of the corpus and {whole:.2f} with all
  of it, after the same number of steps.
more_text_no_help: >-
  More text would probably not lower the loss at this number of steps: it is {part:.2f} with {share}% of the corpus and
  {whole:.2f} with all of it.
share_better: "On {test}, {share}% of the corpus is better than all of it: {gain}."
share_worse: "On {test}, {share}% of the corpus is worse than all of it: {gain}."
share_unclear: "On {test}, there is no clear difference between {share}% of the corpus and all of it: {gain}."
word2vec_better: "Word2Vec makes a BiLSTM better on {test}: {gain}."
word2vec_worse: "Word2Vec makes a BiLSTM worse on {test}: {gain}."
word2vec_unclear: "Word2Vec makes no clear difference to a BiLSTM on {test}: {gain}."
add_labels: Add labelled notes with a test set to the recipe, under 'labels'.
train_less: Lower 'pretrain.learning_rate', or set 'pretrain.snapshot_every' to find the best point to stop.
extend: >-
  Train longer. Raise 'pretrain.max_steps' and run the recipe again with --overwrite: pretraining continues from its last
  stable step.
train_longer: "Train longer: raise 'pretrain.max_steps'. With 'schedule: wsd', the next run can be extended without starting again."
evaluate_more: Set 'pretrain.eval_every', or lower 'pretrain.heldout_tokens', to get a held-out curve.
add_seeds: "Set 'seeds: 5' and run the recipe again, for a more reliable verdict. Finished work is reused."
add_budget: >-
  Gains are usually largest when labels are few. Add 'label_budget: [25, 100]' to the 'benchmark' section to see whether
  the checkpoint saves labels.
add_text: Pretrain on more text that resembles the labelled notes, or label more test notes to narrow the interval.
use_it: Use pretrain/model. Run 'bingli audit' before you share it.

# Scores
scores: De-identification
scores_note: >-
  Every model was trained on the same labelled notes. A span is correct only if its boundaries and type match. "Covered"
  is the share of PHI characters inside any predicted span. Figures are percentages: the mean over seeds, with the
  standard deviation of F1.
full_report: The benchmark's report has every comparison, the errors by kind, and the distance between the hospitals.
test_set: Test set
setting: Setting
model: Model
seeds: Seeds
precision: Precision
recall: Recall
covered: Covered
spans: Spans
within-hospital: within-hospital
cross-hospital: cross-hospital
base: base
adapted: adapted
failed: failed
by_type: F1 by type, base → adapted
type: Type
tagger: "The tagger in taggers/{folder} has {f1} F1 on the dev set."
learning_curve: Learning curve
labelled_notes: labelled notes
f1_on: F1 on {test}
snapshots: Snapshots
dev: dev

# Pretraining
pretraining: Pretraining
pretraining_note: "{steps:,} steps on {tokens:,} tokens."
cut_layers: The MLM head was trained with all the layers, so the loss starts high when some are removed.
tokens_seen: tokens seen
loss: Loss
accuracy: Accuracy
training_loss: training loss
heldout_loss: held-out loss
replay_loss: loss on older text
general_loss: loss on general text
heldout: Held-out, {masked:,} masked tokens
before: Before
after: After
corpus_share: Share of the corpus
pieces: Training examples

# Embeddings
embeddings: Embeddings
embedder: embedder
retrieval_pairs: >-
  Each of {queries:,} queries must find its match among {candidates:,} candidates. MRR is the mean of one over the match's
  rank. The ranges are 95% intervals. A checkpoint that is not an embedder is mean-pooled.
retrieval_heldout: >-
  The first halves of {queries:,} held-out notes must find their second halves among {candidates:,}. MRR is the mean of one
  over the match's rank. The ranges are 95% intervals. A checkpoint that is not an embedder is mean-pooled.
retrieval_none: Too few patients were held out to score the embedder. Give a file of pairs as 'retrieval.pairs'.
recall_at_10: Recall at 10
against_bm25: MRR minus BM25's
estimate: "{value} ({low} to {high})"
map: A t-SNE map of a sample of the notes, by department or type of note. Similar notes lie close together.
neighbours: Word2Vec neighbours
neighbours_note: These lists quote the corpus and may hold names. Keep this report as private as the notes.

# Corpus
corpus: Corpus
corpus_note: "{tokens:,} tokens, of which {unknown:,} are unknown to the model. Word2Vec has {vectors:,} vectors."
funnel: {}

# An update, which is a run with `after`
update: Compared with the previous checkpoint
update_note: An update of the previous run
previous: previous
new_notes: New notes
old_notes: Older notes
# These replace the messages above.
in_an_update:
  adapted: new
  adapted_better: "On {test}, the new checkpoint is better than the previous one: {gain}."
  adapted_worse: "On {test}, the new checkpoint is worse than the previous one: {gain}."
  adapted_unclear: "On {test}, there is no clear difference between the new checkpoint and the previous one: {gain}."
  saves: The previous checkpoint needs about {saved:,} more labelled notes to reach the same F1.
  saves_all: The previous checkpoint does not reach that F1 even with all the labelled notes.
  by_type: F1 by type, previous → new
