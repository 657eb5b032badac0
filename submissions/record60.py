from torch.nn import*
m=Sequential(Conv2d(3,99,3),ReLU(),Flatten(),LazyLinear(10)).to
