from torch.nn import*
m=Sequential(AvgPool2d(8),Flatten(),LazyLinear(10)).to
