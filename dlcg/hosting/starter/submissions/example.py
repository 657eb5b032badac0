from torch.nn import*
m=lambda:Sequential(Flatten(),LazyLinear(100))
