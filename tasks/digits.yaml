# Handwritten digits read row by row, from 5,000 bundled MNIST images.
#
# For all of MNIST, point it at an .npz with x_train, y_train, x_test and y_test:
#   seqkit run digits --set data.path=mnist.npz
# or at the IDX files, each with its labels file beside it:
#   seqkit run digits --set data.path=train-images-idx3-ubyte.gz \
#                     --set data.test_path=t10k-images-idx3-ubyte.gz
task: vectors
data:
  path: ../data/digits.npz
