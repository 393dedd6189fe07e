# An English word's pronunciation, from 7,000 entries of the CMU Pronouncing Dictionary.
task: transduce
data:
  path: ../data/pronunciations.tsv
