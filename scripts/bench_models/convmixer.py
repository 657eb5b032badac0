from torch.nn import*
R=type('',(Sequential,),{'forward':lambda s,x:x+Sequential.forward(s,x)})
a=lambda c:Sequential(c,GELU(),BatchNorm2d(64))
m=lambda:Sequential(a(Conv2d(3,64,2,2)),*[Sequential(R(a(Conv2d(64,64,5,1,2,groups=64))),a(Conv2d(64,64,1)))for _ in"ab"],AdaptiveAvgPool2d(1),Flatten(),Linear(64,10))
