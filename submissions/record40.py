from torch.nn import*
m=Sequential(Flatten(),LazyLinear(20),GLU()).to
