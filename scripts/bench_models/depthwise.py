from torch.nn import*
m=lambda:Sequential(Conv2d(3,48,3),*[Sequential(Conv2d(48,48,3,s,groups=48),BatchNorm2d(48),ReLU6(),Conv2d(48,48,1),BatchNorm2d(48))for s in(2,1,2)],Flatten(),LazyLinear(10))
