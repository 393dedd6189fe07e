# pip install examples/tagging
# seqkit run examples/tagging/tagging.yaml
# seqkit predict --task tagging "fly from oslo to lima"
task: tagging
data:
  path: trips.txt
