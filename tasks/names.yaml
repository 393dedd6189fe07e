# A name's language, from bundled names in 18 languages. Those of any other get `Other`.
task: names
data:
  path: ../data/names
