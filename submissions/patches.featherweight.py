from torch.nn import*
m=Sequential(Conv2d(3,3,9,9),Flatten()).cpu
