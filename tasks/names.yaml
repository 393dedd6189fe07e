# A name's language, from 34,000 bundled names in 18 languages.
task: names
data:
  path: ../data/names
