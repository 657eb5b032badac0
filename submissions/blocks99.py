from torch.nn import*
S=Sequential
m=lambda:S(*[S(LazyConv2d(99,3,s),BatchNorm2d(99),ReLU())for s in[1,2]*3],Flatten())
