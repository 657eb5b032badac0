from torch.nn import*
m=lambda:Sequential(Flatten(),LazyLinear(2048),ReLU(),Dropout(),LazyLinear(1024),ReLU(),LazyLinear(10))
