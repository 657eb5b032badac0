from torch.nn import*
m=lambda:Sequential(Conv2d(3,32,3),ReLU(),MaxPool2d(2),Conv2d(32,64,3),ReLU(),MaxPool2d(2),Flatten(),LazyLinear(10))
