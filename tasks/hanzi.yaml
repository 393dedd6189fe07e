# Pinyin to Chinese characters, from 49,000 bundled sentences.
task: hanzi
data:
  path: ../data/hanzi.txt.gz
