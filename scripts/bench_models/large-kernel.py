from torch.nn import*
m=lambda:Sequential(Conv2d(3,32,9),GELU(),Conv2d(32,32,7,3),GELU(),Flatten(),LazyLinear(10))
