name: "@NAME@"
plugins:
  - ${PLUGIN:-build/libunits.so}

units:
  text:
    type: sentences
    options:
      sentences: [to be or not to be, that is the question]
  split:
    type: split
    parallelism: 2
    options:
      min-length: ${MIN_LENGTH:-1}
  count:
    type: count
    parallelism: 2
  print:
    type: print

streams:
  - {from: text, to: split, grouping: shuffle}
  - {from: split, to: count, grouping: fields, keys: [word]}
  - {from: count, to: print, grouping: shuffle}
