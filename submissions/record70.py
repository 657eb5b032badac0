from torch.nn import*
m=Sequential(*eval("LazyConv2d(99,3,1,1),MaxPool2d(2),"*5),Flatten()).to
