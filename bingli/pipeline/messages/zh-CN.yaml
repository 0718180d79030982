# The text of a run's report in Simplified Chinese. It has the same keys and placeholders as en.yaml.
other_language: English version
first_layers: "，仅保留前 {layers} 层"

# The conclusion
conclusion: 结论
next: 下一步建议
gain: "严格 F1 {difference}（95% 置信区间 {low} 至 {high}）"
gain_without_interval: "严格 F1 {difference}（只有一位患者，无法给出区间）"
adapted_better: "在 {test} 上，继续预训练后的模型优于基础模型：{gain}。"
adapted_worse: "在 {test} 上，继续预训练后的模型不如基础模型：{gain}。"
adapted_unclear: "在 {test} 上，继续预训练后的模型与基础模型没有明显差异：{gain}。"
not_scored: 没有在带标注的测试集上评估，因此无法判断继续预训练后的模型是否更好。
corrected: 区间不含零时也可能判为没有明显差异，因为只有判定考虑了多重比较和患者过少的情况。
one_seed: 这一结果只来自一个随机种子，换一个种子可能得出相反的结论。
loss_falling: "训练 {steps:,} 步，留出集损失从 {before:.2f} 变为 {after:.2f}。训练后期仍在下降：第 {step:,} 步时为 {loss:.2f}。"
loss_flat: "训练 {steps:,} 步，留出集损失从 {before:.2f} 变为 {after:.2f}。训练后期已不再下降：第 {step:,} 步时为 {loss:.2f}。"
loss_rising: "训练 {steps:,} 步，留出集损失从 {before:.2f} 变为 {after:.2f}。损失从第 {step:,} 步的 {loss:.2f} 开始回升，模型已出现过拟合。"
loss_unknown: "训练 {steps:,} 步，留出集损失从 {before:.2f} 变为 {after:.2f}。评估次数太少，无法判断是否仍在下降。"
general_forgotten: "通用文本上的损失从 {before:.2f} 升至 {after:.2f}，模型有一定程度的遗忘。"
general_kept: "通用文本上的损失从 {before:.2f} 变为 {after:.2f}，没有遗忘的迹象。"
replay_forgotten: "旧文本上的损失从 {before:.2f} 升至 {after:.2f}，模型有一定程度的遗忘。调大 pretrain.replay_share 可以减少遗忘。"
replay_kept: "旧文本上的损失从 {before:.2f} 变为 {after:.2f}，没有遗忘的迹象。"
snapshot_final: "在开发集上，没有快照优于最终模型（F1 为 {final}）。"
snapshot_earlier: "第 {step:,} 步的快照在开发集上最好，F1 为 {best}；最终模型为 {final}。"
budget_better: "只用 {notes:,} 份标注病历时，继续预训练后的模型在 {test} 上更好：{gain}。"
budget_worse: "只用 {notes:,} 份标注病历时，继续预训练后的模型在 {test} 上更差：{gain}。"
budget_unclear: "只用 {notes:,} 份标注病历时，两者在 {test} 上没有明显差异，看不出能节省标注：{gain}。"
saves: "基础模型大约要多标注 {saved:,} 份病历才能达到相同的 F1。"
saves_all: 即使用上全部标注病历，基础模型也达不到这个 F1。
more_text_helps: "更多文本很可能进一步降低损失：步数相同时，用 {share}% 的语料损失为 {part:.2f}，用全部语料为 {whole:.2f}。"
more_text_no_help: "在当前步数下，更多文本大概不会降低损失：用 {share}% 的语料损失为 {part:.2f}，用全部语料为 {whole:.2f}。"
share_better: "在 {test} 上，只用 {share}% 的语料优于用全部语料：{gain}。"
share_worse: "在 {test} 上，只用 {share}% 的语料不如用全部语料：{gain}。"
share_unclear: "在 {test} 上，只用 {share}% 的语料与用全部语料没有明显差异：{gain}。"
word2vec_better: "加入 Word2Vec 后，BiLSTM 在 {test} 上更好：{gain}。"
word2vec_worse: "加入 Word2Vec 后，BiLSTM 在 {test} 上更差：{gain}。"
word2vec_unclear: "加入 Word2Vec 后，BiLSTM 在 {test} 上没有明显变化：{gain}。"
add_labels: 在配方的 labels 中加入标注病历，并包含测试集。
train_less: 调低 pretrain.learning_rate，或设置 pretrain.snapshot_every 来找出最佳的停止位置。
extend: 延长训练。调大 pretrain.max_steps，再加上 --overwrite 重新运行配方，预训练会从最后一个稳定步继续。
train_longer: "延长训练：调大 pretrain.max_steps。若使用 schedule: wsd，以后延长训练就不必从头开始。"
evaluate_more: 设置 pretrain.eval_every，或调小 pretrain.heldout_tokens，以得到留出集损失曲线。
add_seeds: "设置 seeds: 5 后重新运行配方，结论会更可靠。已完成的部分不会重做。"
add_budget: "标注越少，收益通常越大。在 benchmark 一节加入 label_budget: [25, 100]，看看模型能否节省标注。"
add_text: 用更多与标注病历相似的文本预训练，或标注更多测试病历以缩小区间。
use_it: 可以使用 pretrain/model。对外分享前请先运行 bingli audit。

# Scores
scores: 去标识化
scores_note: >-
  所有模型都在同一批标注病历上训练。片段的边界和类型都一致才算正确。“覆盖率”是落在任一预测片段内的隐私字符所占的比例。数字均为百分数，取各随机种子的平均值，F1
  后附标准差。
full_report: 全部比较、错误类型和医院之间的距离见完整的基准报告（英文）。
test_set: 测试集
setting: 场景
model: 模型
seeds: 种子数
precision: 精确率
recall: 召回率
covered: 覆盖率
spans: 片段数
within-hospital: 本院
cross-hospital: 跨院
base: 基础模型
adapted: 继续预训练后
failed: 失败
by_type: 各类型的 F1，基础模型 → 继续预训练后
type: 类型
tagger: "taggers/{folder} 中的模型在开发集上的 F1 为 {f1}。"
learning_curve: 学习曲线
labelled_notes: 标注病历数
f1_on: "{test} 上的 F1"
snapshots: 快照
dev: 开发集

# Pretraining
pretraining: 预训练
pretraining_note: "共 {steps:,} 步，{tokens:,} 个词元。"
cut_layers: MLM 输出层是与全部层一起训练的，去掉部分层后，初始损失会偏高。
tokens_seen: 已训练的词元数
loss: 损失
accuracy: 准确率
training_loss: 训练损失
heldout_loss: 留出集损失
replay_loss: 旧文本损失
general_loss: 通用文本损失
heldout: "留出集，{masked:,} 个被遮盖的词元"
before: 训练前
after: 训练后
corpus_share: 语料比例
pieces: 训练样本数

# Embeddings
embeddings: 病历向量
embedder: 向量模型
retrieval_pairs: "{queries:,} 条查询各自要在 {candidates:,} 个候选中找到匹配项。MRR 是匹配项排名倒数的平均值，括号内为 95% 置信区间。不是向量模型的检查点采用平均池化。"
retrieval_heldout: "用 {queries:,} 份留出病历的前半部分，在 {candidates:,} 个候选中找出各自的后半部分。MRR 是匹配项排名倒数的平均值，括号内为 95% 置信区间。不是向量模型的检查点采用平均池化。"
retrieval_none: 留出的患者太少，无法评估向量模型。请在 retrieval.pairs 中给出配对文件。
recall_at_10: 前 10 名召回率
against_bm25: MRR 与 BM25 之差
estimate: "{value}（{low} 至 {high}）"
map: 部分病历的 t-SNE 分布图，按科室或文书类型着色。相似的病历彼此靠近。
neighbours: Word2Vec 近邻词
neighbours_note: 这些列表引用了语料内容，可能含有姓名。请像保管病历一样保管本报告。

# Corpus
corpus: 语料
corpus_note: "共 {tokens:,} 个词元，其中 {unknown:,} 个不在模型的词表中。Word2Vec 有 {vectors:,} 个向量。"
funnel:
  read: 读入
  kept: 保留
  dropped: 剔除：
  bad_record: 无法读取
  needs_ocr: 扫描件，需要 OCR
  not_a_note: 不是病历文本
  markup: 文档标记损坏
  empty: 空白
  too_short: 过短
  garbled: 乱码
  no_prose: 没有正文
  repetitive: 内容循环重复
  exact_duplicate: 完全重复
  near_duplicate: 近似重复
  copied_forward: 复制自先前病历
  template: 模板文字
  benchmark_patient: 与评估集患者相同
  benchmark_passage: 与评估集段落相同

# An update, which is a run with `after`
update: 与上一版模型的比较
update_note: 在上一次运行的基础上更新
previous: 上一版
new_notes: 新病历
old_notes: 旧病历
# These replace the messages above.
in_an_update:
  adapted: 新版
  adapted_better: "在 {test} 上，新版模型优于上一版：{gain}。"
  adapted_worse: "在 {test} 上，新版模型不如上一版：{gain}。"
  adapted_unclear: "在 {test} 上，新版模型与上一版没有明显差异：{gain}。"
  saves: "上一版模型大约要多标注 {saved:,} 份病历才能达到相同的 F1。"
  saves_all: 即使用上全部标注病历，上一版模型也达不到这个 F1。
  by_type: 各类型的 F1，上一版 → 新版
