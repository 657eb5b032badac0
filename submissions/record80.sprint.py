from torch.nn import*
m=Sequential(*eval("LazyConv2d(99,3,1,1),MaxPool2d(2),BatchNorm2d(99),ReLU(),"*5),Flatten()).to
