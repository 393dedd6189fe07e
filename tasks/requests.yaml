# A request's intent and its slots from one network, on 3,000 generated sentences.
task: joint
tasks:
  intent: {task: classify, data: {path: ../data/requests-intents.csv}}
  slots: {task: tag, data: {path: ../data/requests-slots.conll}, weight: 1.0}
