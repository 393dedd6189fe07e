# Mandarin in pinyin, letter by letter, from 49,000 bundled sentences.
task: pinyin
data:
  path: ../data/pinyin.txt.gz
