# A surname's language, from the PyTorch tutorial's names, which it downloads.
task: names
data:
  download:
    url: https://download.pytorch.org/tutorial/data.zip
    sha256: fb317e80248faeb62dc25ef3390ae24ca34b94e276bbc5141fd8862c2200bff5
  path: data/names  # inside the archive
