from torch.nn import*
m=Sequential(Flatten(),LazyLinear(10)).to
