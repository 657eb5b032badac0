from torch.nn import*
m=Sequential(Conv2d(1,9,9),ELU(),Flatten(),LazyLinear(10)).to
