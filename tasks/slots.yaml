# The slots in requests to a voice assistant, from 3,000 generated sentences.
task: tag
data:
  path: ../data/requests-slots.conll
