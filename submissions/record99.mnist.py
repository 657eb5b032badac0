from torch.nn import*
m=Sequential(*eval("LazyConv2d(64,3,1,1),MaxPool2d(2),BatchNorm2d(64),"*4),Flatten()).to
