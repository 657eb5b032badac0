from torch.nn import*
m=lambda:Sequential(Conv2d(3,6,5),Tanh(),AvgPool2d(2),Conv2d(6,16,5),Tanh(),AvgPool2d(2),Flatten(),LazyLinear(120),Tanh(),LazyLinear(10))
