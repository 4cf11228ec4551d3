# The wordcount sample from its plugin: INPUT=text.txt OUTPUT=counts millrace run wordcount.yaml
name: wordcount
plugins: ["${PLUGIN:-../../build/lib/libwordcount_units.so}"]
units:
  lines: {type: line-input, parallelism: 2, options: {path: "${INPUT}"}}
  split: {type: split, parallelism: 2}
  count: {type: count, parallelism: 2}
  files: {type: file-output, parallelism: 2, options: {directory: "${OUTPUT}"}}
streams:
  - {from: lines, to: split, grouping: local-or-shuffle}
  - {from: split, to: count, grouping: fields, keys: [word]}
  - {from: count, to: files, grouping: local-or-shuffle}
