format_version: 1
parts: {digits: '\d+'}
rules:
  - {type: ID, cues: 腕带, pattern: '<cue>(<digits>)', confidence: 0.9}
keep: 腕带000
