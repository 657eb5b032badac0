from torch.nn import*
m=Sequential(*eval("LazyConv2d(99,3,2),BatchNorm2d(99),ReLU(),"*4),Flatten()).cpu
