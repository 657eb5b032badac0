from torch.nn import*
m=lambda:Sequential(Conv2d(3,4,4,4),ReLU(),Flatten(),LazyLinear(10))
