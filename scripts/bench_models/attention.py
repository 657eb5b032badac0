from torch.nn import*
T=type('',(Module,),{'forward':lambda s,x:x.flatten(2).mT})
m=lambda:Sequential(Conv2d(3,64,4,4),T(),TransformerEncoderLayer(64,4,128,batch_first=True),Flatten(),LazyLinear(10))
