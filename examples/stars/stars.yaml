# pip install ./examples/stars
# seqkit run examples/stars/stars.yaml
# seqkit predict --task stars "the room was superb"
task: stars
data:
  path: reviews.csv  # generated from templates
