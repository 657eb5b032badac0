from torch.nn import*
R=type('',(Sequential,),{'forward':lambda s,x:x+Sequential.forward(s,x)})
b=lambda:Sequential(Conv2d(32,32,3,1,1),BatchNorm2d(32),ReLU(True))
m=lambda:Sequential(Conv2d(3,32,3,2,1),R(b(),b()),MaxPool2d(2),R(b(),b()),AdaptiveAvgPool2d(1),Flatten(),Linear(32,10))
